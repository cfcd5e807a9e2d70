SELECT count(*) FROM people WHERE town LIKE ANY ('{A%,B%}')
