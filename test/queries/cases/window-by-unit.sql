SELECT nth, avg(amount)
FROM (SELECT amount, row_number() OVER (PARTITION BY person_id ORDER BY at) AS nth FROM purchases) s
WHERE nth <= 3
GROUP BY 1
