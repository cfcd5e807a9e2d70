SELECT count(*) FROM (SELECT DISTINCT ON (code) age FROM people) s
-- error 42501: DISTINCT ON would let
