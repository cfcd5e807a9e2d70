SELECT count(*)
FROM purchases u
WHERE id % 10 = 0 AND amount > (SELECT avg(amount) FROM purchases WHERE person_id = u.person_id)
