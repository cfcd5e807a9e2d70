WITH scored AS (
  SELECT id, ntile(4) OVER (ORDER BY coalesce(sum(amount), 0) + id * 0.00001 DESC) AS money, ntile(5) OVER (ORDER BY coalesce(max(at), '2020-01-01'::timestamptz + id * interval '1 hour'), id) AS recency,
    sum(amount) AS spent
  FROM people LEFT JOIN (SELECT person_id, amount, at FROM purchases WHERE amount > 0) u ON person_id = id WHERE id <= 1000 GROUP BY id
) SELECT money, recency, count(*), sum(spent) FROM scored GROUP BY 1, 2
