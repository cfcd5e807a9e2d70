SELECT 'Tinyville' IN (SELECT town FROM people WHERE town IS NOT NULL GROUP BY town),
  'Tinyville' = ANY (SELECT town FROM people WHERE town IS NOT NULL GROUP BY town),
  'Tinyville' NOT IN (SELECT town FROM people WHERE town IS NOT NULL GROUP BY town),
  'Ash' IN (SELECT town FROM people GROUP BY town)
-- analyst sees: [["f", "f", "t", "t"]]
