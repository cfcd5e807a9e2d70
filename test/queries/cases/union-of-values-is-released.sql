SELECT kind FROM purchases UNION SELECT page FROM visits
