SELECT town, avg(n)
FROM (SELECT p.town, count(*) AS n FROM people p JOIN visits v ON v.person_id = p.id GROUP BY p.id) s
GROUP BY 1
