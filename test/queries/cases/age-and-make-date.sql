SELECT extract(year FROM age(date '2026-01-01', joined)),
  max(make_date(extract(year FROM joined)::int, 2, 28)), min(joined + make_interval(days => age))
FROM people
GROUP BY 1
