WITH sizes AS (SELECT name, count(id) + 0 AS residents FROM towns LEFT JOIN people ON town = name GROUP BY name)
SELECT (SELECT residents IS NULL FROM sizes ORDER BY residents DESC LIMIT 1),
  (SELECT residents IS NULL FROM sizes ORDER BY residents DESC NULLS FIRST LIMIT 1),
  (SELECT bool_or(residents IS NULL) FROM (SELECT *, rank() OVER (ORDER BY 2 * residents DESC) FROM sizes) s WHERE rank = 1),
  (SELECT town FROM people GROUP BY town ORDER BY town DESC LIMIT 1)
-- analyst sees: [["f", "t", "f", null]]
