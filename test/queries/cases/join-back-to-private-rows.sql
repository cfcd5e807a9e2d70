SELECT u.kind, count(*)
FROM purchases u JOIN (SELECT kind, avg(amount) AS mean FROM purchases GROUP BY 1) m ON m.kind = u.kind
  AND amount > mean
GROUP BY 1
