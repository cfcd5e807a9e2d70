SELECT split_part(email, '@', 2) = 'a.example' AS a, count(*)
FROM (SELECT town || '@a.example' AS email FROM people) p
GROUP BY 1
