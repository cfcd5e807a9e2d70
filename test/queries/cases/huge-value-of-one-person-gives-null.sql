SELECT sum(CASE WHEN town = 'Tinyville' THEN 1e12 ELSE 0 END) FROM people
-- analyst sees: [[null]]
