SELECT (SELECT sum(g) FROM people, generate_series(1, age) g),
  (SELECT count(*) FROM people, generate_series(joined, joined + age, interval '1 week'))
