SELECT count(*), count(DISTINCT region), avg(age) FROM towns LEFT JOIN people ON town = name
