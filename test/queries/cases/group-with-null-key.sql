SELECT town, count(*) FROM people GROUP BY town ORDER BY town NULLS FIRST
