SELECT town, stddev(age), stddev_pop(income), variance(score), var_pop(age), var_samp(weight)
FROM people
GROUP BY town
