SELECT sum(to_date(to_char(joined, 'Month DD, YYYY'), 'Month DD, YYYY') - date '2020-01-01'),
  sum(to_date(to_char(joined - id * 20, 'DD-MON-YY'), 'DD-Mon-YY') - joined),
  count(*) FILTER (WHERE to_timestamp(to_char(joined + patience, 'MM/DD/YYYY HH:MI:SS.MS am'), 'MM/DD/YYYY HH:MI:SS.MS AM') = joined + patience)
FROM people
