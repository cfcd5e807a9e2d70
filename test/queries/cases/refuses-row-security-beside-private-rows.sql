SELECT count(*) FROM people JOIN owned ON name = town
-- error 42501: cannot read "owned" together with private rows
