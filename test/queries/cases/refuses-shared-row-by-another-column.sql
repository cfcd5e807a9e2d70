SELECT count(*) FROM (SELECT id, size AS address FROM shops GROUP BY 1, 2) s JOIN addresses a ON a.id = s.address
-- error 42501: may belong to different individuals
