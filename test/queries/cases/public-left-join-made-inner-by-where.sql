SELECT region, count(*) FROM towns LEFT JOIN people ON town = name WHERE age > 30 GROUP BY 1
