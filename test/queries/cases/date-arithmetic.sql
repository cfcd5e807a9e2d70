SELECT avg(date '2025-01-01' - joined),
  count(*) FILTER (WHERE joined + 30 > date '2022-01-01' - interval '3' month),
  max(joined + age * interval '1 day')
FROM people
