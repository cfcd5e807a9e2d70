SELECT avg(at - previous)
FROM (SELECT at, lag(at) OVER w AS previous FROM visits WINDOW w AS (PARTITION BY person_id ORDER BY at)) s
