SELECT band, count(*)
FROM people JOIN (VALUES ('young', 0, 30), ('old', 31, 200)) b(band, low, high) ON age BETWEEN low
  AND high
GROUP BY 1
