SELECT mood, count(*), string_agg(DISTINCT t.name, ', ' ORDER BY t.name DESC), min(town), max(grade) FILTER (WHERE age < 30),
  sum(DISTINCT age), array_agg(DISTINCT grade), mode() WITHIN GROUP (ORDER BY town)
FROM people LEFT JOIN towns t ON name = town GROUP BY ROLLUP (mood)
