SELECT count(*) FROM purchases WHERE kind IN (SELECT kind FROM purchases WHERE quantity = 1 AND coupon = 'SAVE1')
