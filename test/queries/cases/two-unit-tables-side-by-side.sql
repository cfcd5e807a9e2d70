SELECT (SELECT count(*) FROM people) AS people, (SELECT count(*) FROM shops) AS shops
