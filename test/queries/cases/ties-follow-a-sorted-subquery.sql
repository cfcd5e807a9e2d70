SELECT sum(amount), sum(dearest) FROM (
  SELECT DISTINCT ON (person_id) amount,
    first_value(amount) OVER (PARTITION BY person_id RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS dearest
  FROM (SELECT * FROM purchases WHERE person_id > 0 AND amount > 0 ORDER BY person_id, amount DESC) sorted ORDER BY person_id) s
