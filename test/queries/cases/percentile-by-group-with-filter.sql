SELECT town, percentile_cont(0.3) WITHIN GROUP (ORDER BY age) FILTER (WHERE active) FROM people GROUP BY 1
