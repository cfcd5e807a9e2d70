SELECT count(*) FROM shops s JOIN addresses a ON a.id = s.address JOIN shops t ON t.address = a.id
-- error 42501: may belong to different individuals
