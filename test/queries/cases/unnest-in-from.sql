SELECT tag, n, count(*) FROM people, unnest(tags) WITH ORDINALITY AS t(tag, n) GROUP BY 1, 2
