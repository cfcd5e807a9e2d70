SELECT town, count(*) FROM (SELECT id, max(address) + 1 AS address FROM shops GROUP BY id) s
JOIN addresses a ON a.id = s.address GROUP BY town
-- error 42501: cannot combine rows
