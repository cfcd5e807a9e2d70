SELECT count(p) FROM people p
-- error 0A000: a whole-row reference
