SELECT day, count(*)
FROM people, days
WHERE joined <= day AND day BETWEEN '2022-01-01' AND '2022-01-03'
GROUP BY 1
