SELECT tile, count(*) FROM (
  SELECT ntile(9) OVER (ORDER BY CASE WHEN id > 100 THEN id::bigint * 5000000 END) AS tile FROM people
  UNION ALL SELECT ntile(7) OVER (ORDER BY income / 7) FROM people
) s GROUP BY 1
