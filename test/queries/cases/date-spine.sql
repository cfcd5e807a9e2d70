SELECT m::date, coalesce(sum(amount), 0)
FROM generate_series(timestamptz '2023-11-01', '2024-03-01', '1 month') m
LEFT JOIN purchases ON date_trunc('month', at) = m
GROUP BY m
ORDER BY m
