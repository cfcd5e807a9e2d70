SELECT pacsql.low(sum(amount) / count(DISTINCT person_id)) < sum(amount) / count(DISTINCT person_id),
  pacsql.stderr(count(*)::float / count(DISTINCT person_id)) > 0
FROM purchases
-- analyst sees: [["t", "t"]]
