SELECT kind, count(*)
FROM purchases u
WHERE amount > (SELECT 1.5 * avg(amount) FROM purchases WHERE kind = u.kind)
GROUP BY 1
