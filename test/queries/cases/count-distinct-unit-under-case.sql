SELECT kind, count(DISTINCT CASE WHEN coupon IS NOT NULL THEN person_id END),
  count(DISTINCT CASE WHEN amount > 80 THEN person_id WHEN amount > 10 THEN NULL ELSE NULLIF(person_id, 4) END),
  count(DISTINCT CASE WHEN amount > 80 THEN person_id ELSE 0 END),
  count(DISTINCT CASE WHEN amount > 80 THEN person_id ELSE quantity END)
FROM purchases
GROUP BY kind
