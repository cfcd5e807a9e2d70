SELECT town, sum(price)
FROM items i JOIN purchases u ON u.id = i.purchase_id JOIN people p ON p.id = u.person_id
GROUP BY 1
