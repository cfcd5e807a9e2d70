SELECT count(*) FROM people
WHERE EXISTS (SELECT FROM (SELECT founded FROM towns ORDER BY name LIMIT 2) first_towns WHERE founded > 30 * age)
