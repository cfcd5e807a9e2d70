SELECT sum(x.double) FROM people p, LATERAL (SELECT p.age * 2 AS double) x
