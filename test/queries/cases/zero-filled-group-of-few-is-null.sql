SELECT place, sum(age) FROM (SELECT town AS place, age FROM people UNION ALL SELECT name, 0 FROM towns) s
WHERE place IN ('Tinyville', 'Ghost') GROUP BY place ORDER BY place
-- analyst sees: [["Ghost", null], ["Tinyville", null]]
