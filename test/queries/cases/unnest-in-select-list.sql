SELECT unnest(tags) AS tag, count(*) FROM people GROUP BY 1
