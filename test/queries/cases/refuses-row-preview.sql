SELECT * FROM purchases ORDER BY at LIMIT 200
-- error 42501: cannot return rows of private table "purchases"
