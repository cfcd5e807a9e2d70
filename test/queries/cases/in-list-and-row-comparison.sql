SELECT count(*)
FROM purchases
WHERE kind IN ('toy', 'food') AND quantity NOT IN (2, 3) AND (quantity, amount) > (1, 50)
  AND (kind, quantity) IN (('toy', 4), ('food', 1), ('food', 4))
