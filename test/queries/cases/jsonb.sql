SELECT prefs ->> 'theme', sum((prefs ->> 'size')::int), sum((prefs -> 'size')::numeric),
  sum(jsonb_array_length(prefs['list'])),
  count(*) FILTER (WHERE prefs @> '{"size": 1}' AND prefs ? 'list')
FROM people
GROUP BY 1
