SELECT source, count(*)
FROM (SELECT 'buy' AS source FROM purchases UNION ALL SELECT 'visit' FROM visits UNION ALL SELECT NULL FROM items) s
GROUP BY 1
