SELECT raw ->> 'k', count(*) FROM people GROUP BY 1
