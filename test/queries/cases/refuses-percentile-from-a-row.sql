SELECT percentile_cont(score) WITHIN GROUP (ORDER BY age) FROM people GROUP BY score
-- error 0A000: a value that varies by row here
