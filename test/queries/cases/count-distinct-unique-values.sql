SELECT kind, count(DISTINCT id), count(DISTINCT at::date) FROM purchases GROUP BY 1
