SELECT sum(amount) / count(DISTINCT kind), count(DISTINCT kind)::float / count(DISTINCT quantity) FROM purchases
