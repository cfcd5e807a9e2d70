SELECT sum(amount * place), sum(dearest) FROM (
  SELECT amount, row_number() OVER (PARTITION BY person_id) AS place, first_value(amount) OVER (PARTITION BY person_id) AS dearest
  FROM (SELECT * FROM purchases WHERE person_id > 0 AND amount > 0 ORDER BY person_id, amount DESC) sorted) s
