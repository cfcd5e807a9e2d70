SELECT region, count(*), sum(size) FROM towns JOIN addresses a ON a.town = name JOIN shops s ON s.address = a.id GROUP BY 1
