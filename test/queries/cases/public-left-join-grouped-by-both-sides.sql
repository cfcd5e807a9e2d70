SELECT region, mood, count(id), count(*), avg(founded), avg(coalesce(age, 0)), count(DISTINCT id)
FROM towns LEFT JOIN people ON town = name WHERE age > 30 OR id IS NULL GROUP BY region, mood
-- with guards: a cell with no rows is NULL
