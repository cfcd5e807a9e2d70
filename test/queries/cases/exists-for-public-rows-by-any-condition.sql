SELECT name,
  EXISTS (SELECT FROM people WHERE town = name AND age > founded / 30),
  EXISTS (SELECT FROM people p JOIN purchases s ON s.person_id = p.id AND p.town = name),
  EXISTS (SELECT FROM people p WHERE id < 40 AND id IN (SELECT person_id FROM purchases WHERE kind < lower(name)))
FROM towns
