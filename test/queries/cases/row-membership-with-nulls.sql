SELECT count(*) FILTER (WHERE (town, age) IN (SELECT name, founded / 50 FROM towns)),
  count(*) FILTER (WHERE (town, age) NOT IN (SELECT name, founded / 50 FROM towns)),
  count(*) FILTER (WHERE (id, id) NOT IN (SELECT g, 2 * g - 7 FROM generate_series(1, 50) g)),
  count(*) FILTER (WHERE sorted < upper('b' COLLATE "POSIX") OR town > 'b' COLLATE "C")
FROM people
