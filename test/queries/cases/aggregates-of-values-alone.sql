SELECT min(kind), string_agg(DISTINCT kind, '' ORDER BY kind DESC), avg(DISTINCT quantity), mode() WITHIN GROUP (ORDER BY coupon DESC) FROM purchases
