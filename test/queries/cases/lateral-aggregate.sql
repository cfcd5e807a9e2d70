SELECT town, avg(s.total)
FROM people p, LATERAL (SELECT sum(amount) AS total FROM purchases WHERE person_id = p.id) s
WHERE p.id % 5 = 1
GROUP BY 1
