SELECT sum(place) FROM people p, LATERAL (SELECT rank() OVER (PARTITION BY 1 + 1 ORDER BY at) AS place FROM visits WHERE person_id = p.id) s
