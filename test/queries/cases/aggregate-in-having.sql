SELECT kind FROM purchases GROUP BY 1 HAVING sum(amount) > (SELECT sum(amount) / 3 FROM purchases)
