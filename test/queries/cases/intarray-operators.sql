SELECT count(*) FILTER (WHERE picks @> ARRAY[1]), count(*) FILTER (WHERE picks && '{2,8}' OR picks <@ '{0,5}') FROM members
