SELECT count(*) FROM visits WHERE pacsql.under(page, '/cart') OR pacsql.under(page, 'pay', '/')
