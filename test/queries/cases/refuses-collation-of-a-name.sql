SELECT count(*) FROM people WHERE CASE WHEN id = 5 THEN sorted < 'a'::name END
-- error 0A000: a mix of two collations
