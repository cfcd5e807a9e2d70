SELECT count(age * 100000000), count(id::bigint * 9000000000000000000), count((age * 1000)::smallint),
  count(score * 1e308::float8 * 10)
FROM people
WHERE age > 40
-- same as: SELECT count(NULL), count(NULL), count(NULL), count(NULL) FROM people
