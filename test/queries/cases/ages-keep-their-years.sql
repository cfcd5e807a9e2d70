SELECT date_trunc('year', age(date '2030-01-01', joined))::text AS text,
  extract(year FROM date_trunc('year', age(date '2030-01-01', joined))), count(*)
FROM people
GROUP BY date_trunc('year', age(date '2030-01-01', joined))
