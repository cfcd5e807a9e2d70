SELECT sum(amount) FROM (
  SELECT DISTINCT ON (person_id) amount FROM (SELECT * FROM purchases WHERE person_id > 0 AND amount > 0 ORDER BY person_id, amount DESC) sorted) s
