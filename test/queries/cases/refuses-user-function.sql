SELECT sum(twice(age)) FROM people
-- error 42501: twice
