SELECT town, count(*) FROM addresses a LEFT JOIN shops s ON s.address = a.id GROUP BY town
-- error 42501: cannot combine rows
