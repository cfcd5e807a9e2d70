SELECT lines, avg(total)
FROM (SELECT purchase_id, count(*) AS lines, sum(price) AS total FROM items GROUP BY 1) s
GROUP BY 1
