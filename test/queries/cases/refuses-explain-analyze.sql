EXPLAIN ANALYZE SELECT count(*) FROM people WHERE town = 'Tinyville'
-- error 0A000: ANALYZE
