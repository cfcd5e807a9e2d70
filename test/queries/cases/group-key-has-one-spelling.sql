SELECT rate::text FROM (SELECT rate FROM purchases GROUP BY rate) r ORDER BY 1
-- analyst sees: [["1"], ["2.5"]]
