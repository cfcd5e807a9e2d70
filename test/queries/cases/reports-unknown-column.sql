SELECT count(agee) FROM people
-- error 42703: column "agee" does not exist
