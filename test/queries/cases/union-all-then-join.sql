SELECT town, count(*)
FROM (SELECT person_id FROM purchases UNION ALL SELECT person_id FROM visits) s JOIN people ON id = person_id
GROUP BY 1
