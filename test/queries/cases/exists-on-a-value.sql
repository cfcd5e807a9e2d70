SELECT name, NOT EXISTS (SELECT 1 FROM people p JOIN visits ON person_id = id WHERE p.town = t.name AND t.region = 'north' LIMIT 1)
FROM towns t WHERE EXISTS (SELECT * FROM people WHERE town = name)
