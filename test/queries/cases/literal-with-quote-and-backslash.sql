SELECT count(*) FILTER (WHERE town <> 'O''Hara\'), 'it''s \ $1 ?' AS note FROM people
