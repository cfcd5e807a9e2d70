SELECT count(*), sum((SELECT count(*) + 1 FROM days e WHERE e.day - e.day = d.day - date '2020-01-14'))
FROM people JOIN days d ON day = joined
WHERE d.day - date '2020-01-01' < (SELECT 0.5 * avg(e.day - date '2020-01-01') FROM days e WHERE (e.day IS NOT NULL) = (d.day IS NOT NULL))
  AND EXISTS (SELECT FROM days e WHERE (e.day > '2020-02-01') = (d.day > '2020-03-01'))
