SELECT count(*), max(length(id)) FROM (SELECT DISTINCT id::text FROM people) s
