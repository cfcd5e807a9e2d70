SELECT pacsql.low(sum(amount) / count(DISTINCT kind)) FROM purchases
-- error 42803: its two aggregates are released apart
