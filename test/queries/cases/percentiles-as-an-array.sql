SELECT percentile_disc(ARRAY[0.25, 0.5]) WITHIN GROUP (ORDER BY joined) FROM people
