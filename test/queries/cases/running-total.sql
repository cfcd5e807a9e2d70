SELECT date_trunc('month', at) AS month, sum(sum(amount)) OVER (ORDER BY date_trunc('month', at)),
  rank() OVER (ORDER BY count(*) DESC)
FROM purchases
GROUP BY 1
ORDER BY 1
