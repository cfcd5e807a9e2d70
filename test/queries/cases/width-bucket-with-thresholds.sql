SELECT width_bucket(age, ARRAY[30, 50, 65]), count(*) FROM people GROUP BY 1
