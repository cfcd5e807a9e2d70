SELECT k > interval '40 days', k = interval '0', n
FROM (SELECT ((length(town) % 3) * interval '1 month')::interval month AS k, count(*) AS n FROM people GROUP BY 1) g ORDER BY k
