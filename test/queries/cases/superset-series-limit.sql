SELECT DATE_TRUNC('quarter', at) AS at, kind, SUM(amount) AS "SUM(amount)" FROM public.purchases
JOIN (SELECT kind AS kind__, SUM(amount) AS mme_inner__ FROM public.purchases GROUP BY kind ORDER BY mme_inner__ DESC LIMIT 2) AS series_limit ON kind = kind__
WHERE at >= TO_TIMESTAMP('2024-02-01 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US')
GROUP BY DATE_TRUNC('quarter', at), kind
ORDER BY "SUM(amount)" DESC LIMIT 10000
