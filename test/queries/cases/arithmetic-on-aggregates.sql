SELECT sum(amount) - count(*) * 2, count(*) % 7, round(avg(amount), 2), -max(quantity) FROM purchases
