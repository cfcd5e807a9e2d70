SELECT region, avg(age) FROM people JOIN towns ON name = town GROUP BY region
