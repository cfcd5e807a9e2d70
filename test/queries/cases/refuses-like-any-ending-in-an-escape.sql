SELECT count(*) FROM people WHERE town LIKE ANY ('{"Tinyville\\"}')
-- error 22023: must not end with an escape
