SELECT k::text FROM (SELECT round(rate, 2) AS k FROM purchases GROUP BY 1) s
