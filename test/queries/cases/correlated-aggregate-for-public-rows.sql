SELECT name, (SELECT count(*) FROM people WHERE town = name) FROM towns WHERE region <> 'north'
-- with guards: a cell with no rows is NULL
