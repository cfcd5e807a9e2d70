SELECT n, count(*) FROM generate_series(0, 5) n LEFT JOIN purchases ON quantity = n GROUP BY n
-- with guards: a cell with no rows is NULL
