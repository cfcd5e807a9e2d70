SELECT kind, sum(amount * $1), $4::text
FROM purchases
WHERE at >= $2 AND kind = ANY($3)
GROUP BY 1
ORDER BY 1 LIMIT $5
-- values: [1.5, "2024-03-01", ["toy", "book"], "x", 2]
