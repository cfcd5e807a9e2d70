SELECT sum(sqrt(age)), avg(ln(income)), sum(power(score, 2)), sum(exp(-score)), sum(abs(score)),
  sum(round(income / 7, 1)), sum(mod(age, 7)), sum(log(2, income)), sum(sign(score) * ceil(weight)),
  sum(weight * weight), sum(age ^ 0.5)
FROM people
