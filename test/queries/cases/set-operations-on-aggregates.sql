SELECT town AS name, count(*)
FROM people
GROUP BY 1
UNION ALL SELECT 'all', count(*)
FROM people EXCEPT SELECT 'Ash', 300
