SELECT e.key, x.value, count(*)
FROM people, jsonb_each(prefs) e, jsonb_array_elements_text(prefs -> 'list') x
GROUP BY 1, 2
