SELECT count(*) FROM people WHERE email ~ '(a*)*\1'
-- error 22023: no back-reference
