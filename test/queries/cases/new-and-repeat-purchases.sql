SELECT CASE WHEN u.id = f.first THEN 'new' ELSE 'repeat' END, count(*)
FROM purchases u JOIN (SELECT person_id, min(id) AS first FROM purchases GROUP BY 1) f USING (person_id)
GROUP BY 1
