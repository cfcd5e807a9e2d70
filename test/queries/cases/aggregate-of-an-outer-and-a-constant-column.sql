SELECT sum((SELECT (SELECT sum(m.x + s.z) FROM (SELECT 0 AS z FROM visits v WHERE v.person_id = p.id) s) FROM (VALUES (1)) m (x)))
FROM people p
