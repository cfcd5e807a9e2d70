SELECT t.name, t.region, count(*) FROM people p JOIN towns t ON t.name = p.town GROUP BY t.name
