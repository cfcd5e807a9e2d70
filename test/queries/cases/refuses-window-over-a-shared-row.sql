SELECT avg(n) FROM (SELECT count(*) OVER (PARTITION BY a.id) AS n FROM shops s JOIN addresses a ON a.id = s.address) x
-- error 42501: this window would let
