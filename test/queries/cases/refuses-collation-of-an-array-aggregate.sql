SELECT count(*)
FROM (SELECT min(string_to_array(sorted, ',')) a, min(spelt) b FROM people GROUP BY id) x
WHERE a[1] < b
-- error 0A000: a mix of two collations
