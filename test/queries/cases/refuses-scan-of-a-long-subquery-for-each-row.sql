SELECT count(*) FROM people WHERE age + 100000 > ALL (SELECT g FROM generate_series(1, 100000) g)
-- error 54000: could multiply
