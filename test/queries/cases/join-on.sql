SELECT town, count(*) FROM people p JOIN purchases u ON u.person_id = p.id GROUP BY town
