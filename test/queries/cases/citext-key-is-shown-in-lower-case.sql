SELECT country::text FROM (SELECT country FROM members GROUP BY country) s ORDER BY 1
-- analyst sees: [["de"], ["fr"], [null]]
