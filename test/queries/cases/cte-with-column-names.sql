WITH a(place, years) AS (SELECT town, age FROM people),
  b AS (SELECT * FROM a WHERE years > 30) SELECT place, count(*)
FROM b
GROUP BY 1
