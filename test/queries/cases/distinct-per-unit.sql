SELECT kind, count(*) FROM (SELECT DISTINCT person_id, kind FROM purchases) s GROUP BY 1
