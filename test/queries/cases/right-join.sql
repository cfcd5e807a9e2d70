SELECT town, count(u.id) FROM purchases u RIGHT JOIN people p ON u.person_id = p.id GROUP BY 1
