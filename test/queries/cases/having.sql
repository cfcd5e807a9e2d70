SELECT kind, sum(amount) FROM purchases GROUP BY kind HAVING count(*) > 1333 OR kind = 'toy'
