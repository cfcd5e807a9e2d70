SELECT count(md5(CASE WHEN id = 5 THEN repeat('x', 2000000) END)) FROM people
-- error 54000: at most 20000 bytes
