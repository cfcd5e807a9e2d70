SELECT count(*) FROM people WHERE email ~ code
-- error 0A000: varies by row
