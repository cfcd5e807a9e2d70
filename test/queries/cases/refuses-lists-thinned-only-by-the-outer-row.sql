SELECT count(*)
FROM people a, purchases x JOIN purchases y USING (person_id) JOIN purchases z USING (person_id)
WHERE a.id = x.person_id AND NOT EXISTS (
  SELECT FROM purchases b JOIN purchases c USING (person_id) JOIN purchases d USING (person_id) JOIN purchases e USING (person_id)
  WHERE a.id = b.person_id AND b.id = a.id AND c.id = x.id AND d.id = y.id AND e.id = z.id)
-- error 54000: could multiply
