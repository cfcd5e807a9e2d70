SELECT sum((SELECT founded FROM (SELECT founded FROM towns WHERE founded > 0 ORDER BY founded DESC) sorted WHERE founded > age LIMIT 1))
FROM people
