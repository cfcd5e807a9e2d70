SELECT pacsql.stderr(count(DISTINCT CASE WHEN coupon IS NOT NULL THEN person_id END)::float / count(DISTINCT person_id)) > 0
FROM purchases
-- analyst sees: [["t"]]
