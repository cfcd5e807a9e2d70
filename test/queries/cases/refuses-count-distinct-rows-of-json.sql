SELECT count(DISTINCT (town, raw)) FROM people
-- error 0A000: ROW on json cannot be used
