SELECT count(to_date(code, 'IYYY-IW')) FROM people
-- error 0A000: function to_date(text, text) cannot be used on private rows
