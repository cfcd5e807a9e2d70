SELECT count(*) FROM people WHERE ip << '10.0.0.0/23'
