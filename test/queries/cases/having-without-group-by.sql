SELECT 'many' FROM people HAVING count(*) > 10
