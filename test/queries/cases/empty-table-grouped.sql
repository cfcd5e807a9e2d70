SELECT amount, count(*) FROM refunds GROUP BY 1
