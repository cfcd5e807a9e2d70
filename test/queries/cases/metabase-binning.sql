SELECT FLOOR(("amount" - 0.0) / 12.5) * 12.5 AS "amount", COUNT(*)
FROM "purchases"
GROUP BY FLOOR(("amount" - 0.0) / 12.5) * 12.5
