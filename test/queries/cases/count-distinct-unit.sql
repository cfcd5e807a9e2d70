SELECT kind, count(DISTINCT person_id) FROM purchases GROUP BY kind
