SELECT extract(year FROM joined) AS y, date_part('quarter', joined) AS q, to_char(joined, 'Mon') AS m,
  count(*)
FROM people
GROUP BY 1, 2, 3
