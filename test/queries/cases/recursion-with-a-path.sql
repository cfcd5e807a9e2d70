WITH RECURSIVE steps(n, path) AS (VALUES (1, ARRAY[1]) UNION SELECT n + 1, path || n FROM steps WHERE n < 4)
SELECT path, count(*) FROM steps JOIN purchases ON quantity = n GROUP BY path
