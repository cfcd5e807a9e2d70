SELECT count(*) FROM people WHERE age > avg(age)
-- error 42803: aggregate functions are not allowed in WHERE
