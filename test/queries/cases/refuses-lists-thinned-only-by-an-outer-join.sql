SELECT count(b.id)
FROM people a
LEFT JOIN (purchases b JOIN purchases c USING (person_id) JOIN purchases d USING (person_id) JOIN purchases e USING (person_id))
  ON a.id = b.person_id AND b.id = a.id AND c.id = a.id AND d.id = a.id AND e.id = a.id
-- error 54000: could multiply
