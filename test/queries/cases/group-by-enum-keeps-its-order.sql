SELECT mood, count(*) FROM people WHERE mood <> 'fine' GROUP BY mood ORDER BY mood
