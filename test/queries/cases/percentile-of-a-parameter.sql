SELECT town, percentile_cont($1) WITHIN GROUP (ORDER BY age), percentile_disc(ARRAY[$2, 1 - $1]::float8[]) WITHIN GROUP (ORDER BY income DESC)
FROM people WHERE id > $3 GROUP BY 1
-- values: [0.25, 0.9, 10]
