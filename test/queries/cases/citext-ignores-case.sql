SELECT count(*) FILTER (WHERE country = 'de'), count(*) FILTER (WHERE country IN ('DE', 'xx')), count(*) FILTER (WHERE country NOT IN ('Fr', 'xx')),
  count(*) FILTER (WHERE country LIKE 'D%' AND country ~ '^d' AND country < 'E'), count(NULLIF(country, 'fR')), count(DISTINCT country),
  count(*) FILTER (WHERE country IS DISTINCT FROM 'dE'), count(*) FILTER (WHERE country IN (SELECT code FROM countries)),
  count(*) FILTER (WHERE country::text = 'de'), max(length(country || handle))
FROM members
