SELECT n, count(*)
FROM (
  SELECT coalesce(u.person_id, v.person_id), count(*) / 5 AS n
  FROM purchases u FULL JOIN visits v ON v.person_id = u.person_id
  GROUP BY 1
) s
GROUP BY n
