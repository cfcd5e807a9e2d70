SELECT count(*) FROM people WHERE age > (SELECT avg(age) FILTER (WHERE grade = upper(grade)) FROM people)
