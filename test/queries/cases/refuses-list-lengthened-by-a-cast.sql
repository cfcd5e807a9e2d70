SELECT count(*) FROM people, unnest(string_to_array(age::numeric(600, 590)::text, NULL)) a
-- error 54000: could multiply
