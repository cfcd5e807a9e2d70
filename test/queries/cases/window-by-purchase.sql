SELECT avg(price / total)
FROM (SELECT price, sum(price) OVER (PARTITION BY purchase_id) AS total FROM items) s
