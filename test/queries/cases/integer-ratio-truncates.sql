SELECT sum(quantity) / count(*) FROM purchases
