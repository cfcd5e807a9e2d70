SELECT kind, count(*), count(DISTINCT device), sum(n) FROM events GROUP BY 1
