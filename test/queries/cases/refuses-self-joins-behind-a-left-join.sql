SELECT count(*)
FROM purchases a JOIN purchases b USING (person_id) JOIN purchases c USING (person_id) JOIN purchases d USING (person_id)
LEFT JOIN items i ON i.purchase_id = a.id AND i.line = b.id AND i.line = c.id AND i.line = d.id
-- error 54000: could multiply
