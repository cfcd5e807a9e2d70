SELECT avg(incme) FROM people p JOIN visits ON person_id = id
-- error 42703: column "incme" does not exist
-- hint: Perhaps you meant to reference the column "p.income".
-- at: incme
