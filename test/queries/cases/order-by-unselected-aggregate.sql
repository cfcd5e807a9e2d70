SELECT kind FROM purchases GROUP BY kind ORDER BY sum(amount) DESC
