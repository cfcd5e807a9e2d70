SELECT min(kind), avg(DISTINCT quantity), mode() WITHIN GROUP (ORDER BY coupon DESC) FROM purchases
