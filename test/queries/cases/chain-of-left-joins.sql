SELECT town, count(*)
FROM people p
LEFT JOIN purchases u ON u.person_id = p.id
LEFT JOIN items i ON i.purchase_id = u.id
LEFT JOIN visits v ON v.person_id = p.id
LEFT JOIN refunds r ON r.person_id = p.id
GROUP BY 1
