SELECT name, p.age FROM towns LEFT JOIN people p ON town = name WHERE p.id IS NULL
