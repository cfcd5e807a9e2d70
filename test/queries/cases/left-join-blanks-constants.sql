SELECT flag, count(*)
FROM people p
LEFT JOIN (SELECT person_id, 'yes' AS flag FROM visits) v ON v.person_id = p.id
GROUP BY 1
