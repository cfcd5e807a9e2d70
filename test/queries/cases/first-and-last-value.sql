SELECT f, l, count(*)
FROM (SELECT first_value(page) OVER w f, last_value(page) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) l FROM visits WINDOW w AS (PARTITION BY person_id ORDER BY at)) s
GROUP BY 1, 2
