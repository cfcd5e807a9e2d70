SELECT count(*) FROM people WHERE (joined, joined + 30) OVERLAPS (date '2021-01-01', date '2022-01-01')
