SELECT kind, count(coupon)::float / NULLIF(count(*), 0) FROM purchases GROUP BY 1
