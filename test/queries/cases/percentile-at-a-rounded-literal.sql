SELECT percentile_disc('0.55'::numeric(1, 1)) WITHIN GROUP (ORDER BY income) FROM people
