SELECT town, count(*), count(u.id), sum(amount)
FROM people p
LEFT JOIN purchases u ON u.person_id = p.id AND kind = 'toy'
GROUP BY 1
