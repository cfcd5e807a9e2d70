SELECT count(*) FROM people WHERE sorted < spelt
-- error 0A000: a mix of two collations
