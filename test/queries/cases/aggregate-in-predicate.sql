SELECT count(*) FROM purchases WHERE amount > (SELECT avg(amount) FROM purchases)
