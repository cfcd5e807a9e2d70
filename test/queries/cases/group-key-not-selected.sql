SELECT count(*) FROM people GROUP BY town
