SELECT pacsql.high(max(amount)) IS NULL AND pacsql.low(max(amount)) <= max(amount),
  pacsql.low(min(amount)) IS NULL AND pacsql.high(min(amount)) >= min(amount),
  pacsql.low(-max(amount)) IS NULL AND pacsql.high(-max(amount)) = -pacsql.low(max(amount)),
  pacsql.low(round(5 - 2 * max(amount), -6)) IS NULL AND pacsql.high(round(5 - 2 * max(amount), -6)) = 0,
  pacsql.high(coalesce(max(amount), 0)) IS NULL,
  pacsql.low(1.0 / count(*)) = 1.0 / pacsql.high(count(*))
FROM purchases
-- analyst sees: [["t", "t", "t", "t", "t", "t"]]
