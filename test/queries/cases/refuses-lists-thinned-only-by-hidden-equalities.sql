SELECT count(*)
FROM people a, purchases b JOIN purchases c USING (person_id) JOIN purchases d USING (person_id) JOIN purchases e USING (person_id)
WHERE a.id = b.person_id AND b.id = a.age + 1 AND c.id = a.age + 2 AND d.id = a.age + 3 AND e.id = a.age + 4
-- error 54000: could multiply
