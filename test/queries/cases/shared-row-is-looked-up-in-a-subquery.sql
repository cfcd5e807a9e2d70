SELECT a.town, count(*), sum((SELECT length(town) FROM addresses WHERE id = s.address))
FROM shops s LEFT JOIN addresses a ON a.id = s.address GROUP BY 1
