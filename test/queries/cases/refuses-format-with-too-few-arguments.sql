SELECT count(format('%s %s', town)) FROM people
-- error 0A000: function format(text, text) cannot be used
