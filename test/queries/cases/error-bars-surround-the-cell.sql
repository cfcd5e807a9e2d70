SELECT pacsql.low(count(*)) <= count(*) AND count(*) <= pacsql.high(count(*)),
  pacsql.stderr(avg(amount)) > 0,
  pacsql.low(100 - sum(amount) / count(*)) < pacsql.high(100 - sum(amount) / count(*)),
  pacsql.stderr(2 * count(*)) > 0
FROM purchases
-- analyst sees: [["t", "t", "t", "t"]]
