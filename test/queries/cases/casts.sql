SELECT sum(code::int), sum(code::numeric(5, 1)), sum(score::int), sum(income::float8), sum(active::int),
  max((joined::text)::date), sum(wallet::numeric), count(age::text::varchar(1))
FROM people
