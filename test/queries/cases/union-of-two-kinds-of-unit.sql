SELECT kind, count(*), sum(n) FROM (SELECT kind, quantity AS n FROM purchases UNION ALL SELECT kind, n FROM events) s GROUP BY kind
