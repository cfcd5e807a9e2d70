SELECT count(*)
FROM purchases u
WHERE amount > (SELECT avg(amount) FROM purchases WHERE person_id = u.person_id)
