SELECT sum(DISTINCT age) FROM people
-- error 0A000: sum(DISTINCT integer) cannot be released
