SELECT *
FROM (SELECT town, count(*) AS n FROM people GROUP BY 1) a
FULL JOIN (SELECT town, sum(amount) FROM people p JOIN purchases ON person_id = p.id GROUP BY 1) b USING (town)
