SELECT count(*), sum(age) FROM people WHERE age > 200
