SELECT min(age), max(age), min(income), max(income), min(score), max(weight) FROM people
