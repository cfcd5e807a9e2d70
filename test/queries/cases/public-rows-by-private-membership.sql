SELECT name, name NOT IN (SELECT town FROM people WHERE town IS NOT NULL AND age > 70),
  (name, 'A') IN (SELECT town, upper(grade) FROM people), founded > ALL (SELECT age * 15 FROM people WHERE age > 0)
FROM towns WHERE name IN (SELECT town FROM people)
