SELECT max(to_date(to_char(joined, 'DD/MM/YYYY'), 'DD/MM/YYYY')),
  min(to_date(to_char(joined, 'YYYYMM'), 'yyyymm')), min(to_date(joined::text, 'YYYY'))
FROM people
