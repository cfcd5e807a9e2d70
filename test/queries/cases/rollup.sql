SELECT town, active, grouping(town, active), count(*), avg(age) FROM people GROUP BY ROLLUP (town, active)
