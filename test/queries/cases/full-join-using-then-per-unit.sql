SELECT n, count(*)
FROM (SELECT person_id, count(*) / 5 AS n FROM purchases FULL JOIN visits USING (person_id) GROUP BY person_id) s
GROUP BY n
