SELECT pacsql.low(sum(amount) + count(*)) FROM purchases
-- error 42803: takes one aggregate
