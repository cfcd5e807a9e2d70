SELECT count(*) FROM people WHERE CASE WHEN town = 'Nowhere' THEN to_date('x', 'YYYY') END IS NULL
-- error 22007: invalid value
