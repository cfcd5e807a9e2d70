SELECT sum(patience), avg(patience) FROM people
