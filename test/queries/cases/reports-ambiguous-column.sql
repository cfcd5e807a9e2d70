SELECT count(id) FROM people JOIN purchases ON person_id = people.id
-- error 42702: column reference "id" is ambiguous
