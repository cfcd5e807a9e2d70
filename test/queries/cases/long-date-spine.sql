SELECT extract(year FROM d), count(u.id)
FROM generate_series(timestamp '2021-01-01', '2025-01-01', '1 day') d
LEFT JOIN purchases u ON u.at::date = d
GROUP BY 1
-- with guards: a cell with no rows is NULL
