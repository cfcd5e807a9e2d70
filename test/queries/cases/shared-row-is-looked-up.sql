SELECT region, count(*), sum(size) FROM towns JOIN addresses a ON a.town = name JOIN shops s ON s.address = a.id GROUP BY 1
UNION ALL SELECT a.town, count(*), sum((SELECT length(town) FROM addresses WHERE id = s.address))
FROM shops s LEFT JOIN addresses a ON a.id = s.address GROUP BY 1
