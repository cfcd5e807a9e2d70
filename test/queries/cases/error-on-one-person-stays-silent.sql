SELECT count(*) > 0 FROM people WHERE CASE WHEN town = 'Tinyville' THEN 1 / (age - age) ELSE 1 END = 1
-- analyst sees: [["t"]]
