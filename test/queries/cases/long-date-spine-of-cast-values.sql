WITH spine AS (SELECT generate_series(date '2021-01-01', date '2025-01-01', interval '1 day')::date AS d)
SELECT extract(year FROM d), count(*) FROM spine JOIN purchases u ON date_trunc('day', u.at) = d GROUP BY 1
