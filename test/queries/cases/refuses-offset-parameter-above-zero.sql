SELECT count(*) FROM (SELECT id FROM people OFFSET $1) sub
-- values: [1]
-- error 42501: LIMIT or OFFSET would let
