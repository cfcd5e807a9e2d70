SELECT count(*) FROM people WHERE town > 5
-- error 42883: operator does not exist: text > integer
