SELECT n, count(*)
FROM (SELECT p.id, count(u.id) AS n FROM people p LEFT JOIN purchases u ON u.person_id = p.id GROUP BY p.id) s
GROUP BY n
