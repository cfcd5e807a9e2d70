SELECT avg(s), avg(m), avg(d), count(*) FILTER (WHERE b), avg(gap)
FROM (SELECT stddev(amount) s, percentile_cont(0.5) WITHIN GROUP (ORDER BY amount) m, count(DISTINCT kind) d, bool_or(kind = 'toy') b, max(at) - min(at) gap FROM purchases GROUP BY person_id) x
