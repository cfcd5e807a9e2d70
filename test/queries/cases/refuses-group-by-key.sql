SELECT person_id, sum(amount) FROM purchases GROUP BY 1 ORDER BY 2 DESC LIMIT 10
-- error 42501: cannot return one row for each "person_id"
