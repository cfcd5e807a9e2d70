SELECT (SELECT string_agg(name, ',' ORDER BY name) FROM towns WHERE EXISTS (SELECT FROM people WHERE town = name)),
  (SELECT string_agg(name, ',' ORDER BY name) FROM (SELECT name FROM towns EXCEPT SELECT town FROM people) s),
  (SELECT string_agg(name, ',' ORDER BY name) FROM towns LEFT JOIN people ON town = name WHERE id IS NULL),
  (SELECT max(town) || string_agg(DISTINCT town, ',') FROM people)
-- analyst sees: [["Ash,Birch,Cedar", "Ghost,Tinyville", "Ghost,Tinyville", "CedarAsh,Birch,Cedar"]]
