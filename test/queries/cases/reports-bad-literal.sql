SELECT count(*) FROM people WHERE joined > '2024-01-01' AND age IN (1, 'two')
-- error 22P02: invalid input syntax for type integer: "two"
-- at: 'two'
