SELECT count(*) FROM towns FULL JOIN people ON town = name
-- error 42501: a full join to a public table
