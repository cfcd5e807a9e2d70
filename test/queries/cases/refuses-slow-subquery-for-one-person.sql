SELECT count(*) FROM people WHERE CASE WHEN id = 1 THEN (SELECT count(*) FROM days a, days b) END > 0
-- error 54000: could multiply
