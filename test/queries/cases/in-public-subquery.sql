SELECT count(*)
FROM people
WHERE town IN (SELECT name FROM towns WHERE region = 'north')
  AND age > ALL (SELECT founded / 50 FROM towns WHERE founded > 0)
