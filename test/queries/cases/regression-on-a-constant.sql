SELECT regr_slope(age, 2), regr_r2(age, 2), regr_slope(2, age), regr_intercept(2, age), regr_r2(2, age) FROM people
