SELECT percentile_cont($1) WITHIN GROUP (ORDER BY age) FROM people
-- values: [1.5]
-- error 22023: a percentile must be between 0 and 1
