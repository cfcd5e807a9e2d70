SELECT month, (SELECT count(*) FROM people WHERE joined <= month)
FROM generate_series(date '2019-12-01', '2020-06-01', interval '1 month') month
-- with guards: a cell with no rows is NULL
