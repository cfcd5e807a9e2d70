SELECT upper(town) || '!', count(*) FROM people GROUP BY upper(town)
