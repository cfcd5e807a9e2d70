SELECT avg(7.0) <> 7 OR avg(11.0) <> 11 OR avg(13.0) <> 13 FROM people
-- analyst sees: [["t"]]
