SELECT kind, quantity, sum(amount) FROM purchases GROUP BY CUBE (kind, quantity)
