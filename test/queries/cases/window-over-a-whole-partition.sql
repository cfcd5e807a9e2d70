SELECT town, count(*), sum(1.0 / residents)
FROM (SELECT town, income, avg(income) OVER (PARTITION BY town) AS usual, count(*) OVER () AS residents FROM people) s
WHERE income > usual GROUP BY town
