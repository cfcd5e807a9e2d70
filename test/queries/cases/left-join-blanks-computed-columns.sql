SELECT flag, count(*)
FROM people p
LEFT JOIN (SELECT DISTINCT person_id, 1 AS flag FROM visits) v ON v.person_id = p.id
GROUP BY 1
