SELECT percentile_cont(95 / 100.0) WITHIN GROUP (ORDER BY amount), percentile_disc('{0.25, 0.5}'::float8[]) WITHIN GROUP (ORDER BY quantity)
FROM purchases
