SELECT town, regr_slope(income, age), regr_intercept(income, age), regr_r2(income, age),
  regr_avgx(income, age), regr_avgy(income, age), regr_count(income, age)
FROM people GROUP BY 1
