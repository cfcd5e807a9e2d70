SELECT avg(total), count(total)
FROM (SELECT sum(quantity * interval '1 day') OVER (PARTITION BY person_id) AS total FROM purchases WHERE person_id IS NOT NULL) p
