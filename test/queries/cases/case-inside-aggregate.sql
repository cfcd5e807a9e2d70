SELECT sum(CASE kind WHEN 'toy' THEN amount WHEN 'book' THEN 1 ELSE 0 END),
  count(CASE WHEN coupon IS NULL THEN 1 END)
FROM purchases
