SELECT tags[1], array_to_string(tags[2:], '+'), sum(cardinality(tags)),
  count(*) FILTER (WHERE 'blue' = ANY (tags) OR tags && ARRAY['green']),
  max(array_position(tags, 'green'))
FROM people
GROUP BY 1, 2
