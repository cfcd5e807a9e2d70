SELECT sum(extract(year FROM a)), sum(extract(hour FROM h)), sum(m)
FROM (SELECT sum(age(timestamp '2030-01-01', at)) a, sum(patience) h, avg(age(timestamp '2030-01-01', at)) m FROM people JOIN visits ON person_id = id GROUP BY id) s
