SELECT count(*)
FROM visits a JOIN visits b USING (person_id) JOIN visits c USING (person_id) JOIN visits d USING (person_id)
-- error 54000: could multiply
