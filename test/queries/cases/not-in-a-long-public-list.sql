SELECT count(*) FROM people WHERE joined NOT IN (SELECT day FROM days WHERE day > '2021-01-01')
