SELECT p.id IS NULL AS guest, sum(amount) FROM purchases u LEFT JOIN people p ON p.id = u.person_id GROUP BY 1
