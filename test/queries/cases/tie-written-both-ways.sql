SELECT count(*) FROM people a JOIN people b ON a.age > 30 AND a.id = b.id OR b.id = a.id AND a.age < 20
