SELECT region, count(*) FROM people LEFT JOIN towns ON name = town AND founded > 1100 GROUP BY 1
