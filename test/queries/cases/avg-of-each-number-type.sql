SELECT avg(age), avg(income), avg(score), avg(weight) FROM people
