SELECT count(DISTINCT kind), count(DISTINCT coupon), count(DISTINCT rate) FROM purchases
