SELECT count(*), sum(alike)
FROM (SELECT count(*) OVER (PARTITION BY CASE WHEN age < 40 THEN '{}'::int[] END) AS alike FROM people) s
