SELECT count((SELECT count(*) FROM (SELECT DISTINCT c FROM (SELECT p.sorted c UNION ALL SELECT p.spelt) u) x))
FROM people p
-- error 0A000: a mix of two collations
