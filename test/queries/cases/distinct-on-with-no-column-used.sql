SELECT count(*) FROM (SELECT DISTINCT ON (person_id) * FROM visits ORDER BY person_id, at) s
