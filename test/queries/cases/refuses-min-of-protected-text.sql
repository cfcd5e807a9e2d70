SELECT min(email) FROM people
-- error 0A000: min(text) cannot be released
