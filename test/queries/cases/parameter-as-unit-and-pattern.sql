SELECT date_trunc($1, joined::timestamp) AS period, count(*) FROM people WHERE email LIKE $2 GROUP BY 1
-- values: ["year", "%@a.example"]
