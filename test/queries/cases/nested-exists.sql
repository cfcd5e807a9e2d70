SELECT count(*)
FROM people p
WHERE EXISTS (SELECT FROM purchases u WHERE person_id = p.id AND EXISTS (SELECT FROM items WHERE purchase_id = u.id AND price > 45))
