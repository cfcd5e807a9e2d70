SELECT count(*), avg(total), max(n)
FROM (SELECT person_id, sum(amount) AS total, count(*) AS n FROM purchases GROUP BY 1) s
