SELECT place, count(*), sum(age), sum(founded), avg(age), max(age)
FROM (SELECT town AS place, age, 0 AS founded FROM people UNION ALL SELECT name, 0, founded FROM towns) s
GROUP BY place
