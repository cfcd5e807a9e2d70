SELECT count(*) FROM people WHERE random() < 0.5
-- error 0A000: the volatile function random
