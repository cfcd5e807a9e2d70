WITH t AS (SELECT kind, sum(amount) AS total, count(*) AS n FROM purchases GROUP BY 1)
SELECT count(*) FROM t WHERE n >= 0 AND total = (SELECT max(total) FROM t)
-- analyst sees: [[1]]
