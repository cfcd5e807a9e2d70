SELECT region, stddev(founded) FROM towns LEFT JOIN people ON town = name GROUP BY region
-- error 42501: would show which public rows have a match
