SELECT EXISTS (SELECT FROM visits WHERE person_id = p.id AND page = '/pay') AS paid, count(*)
FROM people p
GROUP BY 1
