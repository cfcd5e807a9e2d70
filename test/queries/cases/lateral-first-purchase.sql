SELECT f.kind, count(*)
FROM people p
LEFT JOIN LATERAL (SELECT kind FROM purchases WHERE person_id = p.id ORDER BY at LIMIT 1) f ON true
WHERE p.id % 5 = 1
GROUP BY 1
