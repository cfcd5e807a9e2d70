SELECT count(*) FROM people WHERE town LIKE 'Nowhere\'
-- error 22023: must not end with an escape
