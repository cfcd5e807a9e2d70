SELECT reltuples, (SELECT count(*) FROM people) FROM pg_class
-- error 0A000: reading "pg_class"
