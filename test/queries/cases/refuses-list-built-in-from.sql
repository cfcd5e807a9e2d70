SELECT count(*) FROM people, repeat(email, 500) r, unnest(string_to_array(r, NULL)) a
-- error 54000: could multiply
