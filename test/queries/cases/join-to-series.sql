SELECT m, count(*)
FROM generate_series(timestamp '2020-01-01', '2023-01-01', '1 year') m JOIN people ON joined <= m
GROUP BY m
