SELECT count(town::int), count(email::date), count(town::boolean), count(code::uuid),
  count(income::numeric(3, 1))
FROM people
-- same as: SELECT count(NULL), count(NULL), count(NULL), count(NULL), count(NULL) FROM people
