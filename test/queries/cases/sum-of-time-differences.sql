SELECT sum(timestamptz '2026-01-01' - joined) FROM people
