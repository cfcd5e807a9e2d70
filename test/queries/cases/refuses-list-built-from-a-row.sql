SELECT count(*) FROM people, unnest(string_to_array(repeat('a,', age), ','))
-- error 54000: could multiply
