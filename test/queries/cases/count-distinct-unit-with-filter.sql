SELECT count(DISTINCT person_id) FILTER (WHERE amount > 80) FROM purchases
