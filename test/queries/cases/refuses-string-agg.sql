SELECT string_agg(town, ',') FROM people
-- error 0A000: string_agg(text, text) cannot be released
