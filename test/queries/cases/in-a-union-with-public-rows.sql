SELECT name FROM towns WHERE name IN (SELECT town FROM people UNION ALL SELECT 'Ghost')
