SELECT town, sum(largest) FROM (SELECT id, address, max(size) AS largest FROM shops GROUP BY id, address) s
JOIN addresses a ON a.id = s.address GROUP BY town
