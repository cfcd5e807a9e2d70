SELECT sum(dearest) FROM (
  SELECT (array_agg(amount))[1] AS dearest
  FROM (SELECT * FROM purchases WHERE person_id > 0 AND amount > 0 ORDER BY person_id, amount DESC) sorted GROUP BY person_id) s
