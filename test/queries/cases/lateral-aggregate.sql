SELECT town, avg(s.total)
FROM people p, LATERAL (SELECT sum(amount) AS total FROM purchases WHERE person_id = p.id) s
GROUP BY 1
