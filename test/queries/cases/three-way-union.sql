SELECT town FROM people UNION SELECT kind FROM purchases UNION SELECT page FROM visits UNION SELECT name FROM towns
