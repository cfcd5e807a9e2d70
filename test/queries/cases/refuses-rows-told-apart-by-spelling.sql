WITH s AS (SELECT g, round(1, g % 100) r FROM generate_series(1, 99) g)
SELECT count(*)
FROM people, s a, s b
WHERE a.r = 1 AND a.g = length(a.r::text) - 2 AND b.r = 1
  AND b.g::numeric = length(b.r::text) - 2 + 0 * age
-- error 54000: could multiply
