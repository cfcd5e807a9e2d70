SELECT sum(a), sum(b), sum(c)
FROM (SELECT sum(amount) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) a, count(*) OVER (w RANGE BETWEEN '30 days' PRECEDING AND CURRENT ROW) b, ntile(2) OVER w c FROM purchases WINDOW w AS (PARTITION BY person_id ORDER BY at)) s
