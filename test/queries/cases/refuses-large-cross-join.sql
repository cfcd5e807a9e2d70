SELECT day, count(*) FROM people, days GROUP BY 1
-- error 54000: could multiply
