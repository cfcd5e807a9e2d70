SELECT sum(amount * 2 + quantity), avg(amount / quantity), sum(quantity * quantity), sum(-quantity % 3)
FROM purchases
