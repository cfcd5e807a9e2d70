WITH firsts AS (SELECT person_id, date_trunc('quarter', min(at)) AS cohort FROM visits GROUP BY 1)
SELECT cohort, date_trunc('quarter', at) AS period, count(DISTINCT v.person_id)
FROM firsts JOIN visits v USING (person_id)
GROUP BY 1, 2
ORDER BY 1, 2
