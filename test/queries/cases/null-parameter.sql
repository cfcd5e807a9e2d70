SELECT count(*) FROM people WHERE $1::text IS NULL OR town = $1
-- values: [null]
