SELECT kinds, coupons, count(*) FROM (
  SELECT array_agg(DISTINCT kind) AS kinds, array_remove(array_agg(DISTINCT coupon), NULL) AS coupons, bit_or(quantity) AS bits
  FROM purchases GROUP BY person_id
) s WHERE bits > 1 GROUP BY 1, 2
