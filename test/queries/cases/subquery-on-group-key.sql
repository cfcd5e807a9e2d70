SELECT kind, (SELECT tax FROM kinds k WHERE k.kind = u.kind) * sum(amount) FROM purchases u GROUP BY kind
