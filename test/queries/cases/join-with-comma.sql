SELECT town, count(*) FROM people p, purchases u WHERE p.id = u.person_id GROUP BY town
