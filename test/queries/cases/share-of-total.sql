SELECT kind, round(100 * sum(amount) / sum(sum(amount)) OVER (), 1) FROM purchases GROUP BY 1
