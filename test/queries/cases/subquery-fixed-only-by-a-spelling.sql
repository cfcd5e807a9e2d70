SELECT count((SELECT v.k FROM (SELECT k, r FROM (VALUES (3, 1.0), (4, 1.00)) x(k, r) ORDER BY k) v WHERE v.r = CASE WHEN p.id = 5 THEN 1 END AND v.k = length(v.r::text)))
FROM people p
-- same as: SELECT count(NULL) FROM people
