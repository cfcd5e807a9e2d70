SELECT count(DISTINCT ctid) FROM people
-- error 0A000: system column "ctid" is not supported
