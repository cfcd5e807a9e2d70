SELECT 'both', * FROM (SELECT age FROM people INTERSECT SELECT quantity * 10 FROM purchases) s
UNION ALL SELECT 'only', * FROM (SELECT size FROM shops EXCEPT SELECT quantity FROM purchases EXCEPT SELECT 0) s
