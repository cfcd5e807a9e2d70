SELECT avg(n), max(n), string_agg(town, ',' ORDER BY town), json_agg(town ORDER BY town)
FROM (SELECT town, count(*) AS n FROM people GROUP BY 1) s
