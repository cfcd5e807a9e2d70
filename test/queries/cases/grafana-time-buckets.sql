SELECT floor(extract(epoch from at) / 2592000) * 2592000 AS "time", avg(amount)
FROM purchases
WHERE at BETWEEN '2024-02-01T00:00:00Z' AND '2024-09-01T00:00:00Z'
GROUP BY 1
ORDER BY 1
