SELECT kinds, first_kind, count(*), sum(cardinality(amounts)) FROM (
  SELECT string_agg(DISTINCT kind, '+' ORDER BY kind DESC) AS kinds, (array_agg(kind ORDER BY at))[1] AS first_kind,
    array_agg(amount) FILTER (WHERE quantity > 1) AS amounts
  FROM purchases WHERE person_id IS NOT NULL GROUP BY person_id) s
GROUP BY 1, 2
