SELECT width_bucket(amount, 0, 100, 5), count(*) FROM purchases GROUP BY 1
