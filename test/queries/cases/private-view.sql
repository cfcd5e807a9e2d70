SELECT home, avg(root) FROM adults GROUP BY 1
