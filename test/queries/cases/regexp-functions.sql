SELECT regexp_replace(town, '[aeiou]', '_', 'g'), substring(town FROM '^(.)'),
  (regexp_match(town, '(.)$'))[1], count(*)
FROM people
GROUP BY 1, 2, 3
