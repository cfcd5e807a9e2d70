SELECT sum(n)
FROM (SELECT count(*) OVER (PARTITION BY id ORDER BY wakes RANGE interval '1 day -1 hour' PRECEDING) n FROM people) x
-- error 22023: must not be negative
