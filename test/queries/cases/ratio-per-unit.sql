SELECT kind, sum(amount) / count(DISTINCT person_id) AS per_buyer,
  100.0 * count(DISTINCT person_id) FILTER (WHERE coupon IS NOT NULL) / count(DISTINCT person_id) AS with_coupon
FROM purchases
GROUP BY ROLLUP (kind)
