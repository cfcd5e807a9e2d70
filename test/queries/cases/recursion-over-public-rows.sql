WITH RECURSIVE bands(low, path) AS (
  SELECT min(founded) / 100, ARRAY['?'] FROM towns UNION ALL SELECT low + $1, path || low::text FROM bands WHERE low < 60
), counts AS (SELECT low, count(*) FROM bands JOIN people ON age BETWEEN low AND low + 19 GROUP BY low)
SELECT low, path, count FROM bands LEFT JOIN counts USING (low)
-- values: [20]
