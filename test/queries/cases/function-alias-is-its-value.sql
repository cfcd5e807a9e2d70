SELECT e #>> '{}', tag, count(*)
FROM people, jsonb_array_elements(prefs -> 'list') AS e, unnest(coalesce(tags, '{}')) tag
GROUP BY 1, 2
