SELECT 100.0 * sum(amount) FILTER (WHERE kind = 'toy') / sum(amount) AS share FROM purchases
