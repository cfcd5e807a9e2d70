SELECT count(100 / (age - 25)), count(income / 0), count(score % 1 IS NULL)
FROM (SELECT age, income, score::numeric AS score FROM people) p
-- same as: SELECT count(100 / NULLIF(age - 25, 0)), count(NULL), count(*) FROM people
