SELECT count(age), count(town), count(id), count(1), count(NULL) FROM people
