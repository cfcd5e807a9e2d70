SELECT name FROM towns WHERE founded > 1900 AND EXISTS (SELECT FROM people WHERE town LIKE name || '%')
-- analyst sees: []
