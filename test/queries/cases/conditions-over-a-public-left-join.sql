SELECT name, count(CASE WHEN p.active THEN 1 END), sum(CASE WHEN age > 40 THEN 1 ELSE 0 END),
  sum(coalesce(age, 0)), count(*) FILTER (WHERE active AND age IN (25, 32))
FROM towns
LEFT JOIN people p ON town = name
GROUP BY name
-- with guards: a cell with no rows is NULL
