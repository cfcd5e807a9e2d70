SELECT count(*) FILTER (WHERE town IS DISTINCT FROM 'Ash'), sum(coalesce(age, 5)), sum(greatest(age, 40)),
  sum(least(score, 0)), count(nullif(town, 'Ash'))
FROM people
