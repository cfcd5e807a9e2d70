SELECT u.kind, v.page, count(*) FROM purchases u FULL JOIN visits v ON v.person_id = u.person_id GROUP BY 1, 2
