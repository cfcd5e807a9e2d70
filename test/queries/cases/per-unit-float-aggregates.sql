SELECT avg(s), avg(d), avg(c)
FROM (SELECT sum(sqrt(id::float8)) s, stddev(amount::float8) d, corr(amount, quantity) c FROM purchases GROUP BY person_id) x
