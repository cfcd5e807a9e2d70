WITH people AS (SELECT town, count(*) AS n FROM people GROUP BY 1) SELECT * FROM people
