SELECT covar_samp(age, income), covar_pop(age, score), corr(age, income) FROM people
