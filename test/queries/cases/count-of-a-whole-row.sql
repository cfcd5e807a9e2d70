SELECT town, count(v.*) FROM people p LEFT JOIN visits v ON v.person_id = p.id GROUP BY 1
