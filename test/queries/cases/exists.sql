SELECT town, count(*)
FROM people p
WHERE EXISTS (SELECT FROM purchases WHERE person_id = p.id AND amount > 60)
GROUP BY 1
