SELECT avg((SELECT count(*) FROM shops t WHERE t.address = a.id GROUP BY t.id LIMIT 1)) FROM shops s JOIN addresses a ON a.id = s.address
-- error 42501: one individual
