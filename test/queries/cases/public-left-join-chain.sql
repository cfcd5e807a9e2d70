SELECT founded, sum(amount), count(DISTINCT p.id)
FROM towns
LEFT JOIN people p ON p.town = name
LEFT JOIN purchases u ON u.person_id = p.id
GROUP BY 1
-- with guards: a cell with no rows is NULL
