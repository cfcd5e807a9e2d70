SELECT kind, coupon, sum(amount) / sum(quantity) FROM purchases GROUP BY GROUPING SETS ((kind), (coupon), ())
