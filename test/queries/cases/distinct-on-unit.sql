SELECT page, count(*)
FROM (SELECT DISTINCT ON (person_id) person_id, page FROM visits ORDER BY person_id, at DESC) s
GROUP BY 1
