SELECT count(*)
FROM people p, purchases u
WHERE (p.id = u.person_id AND age < 30) OR (p.id = u.person_id AND amount > 80)
