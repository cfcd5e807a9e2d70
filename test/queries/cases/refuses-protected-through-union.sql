SELECT town FROM people UNION SELECT left(email, 1) FROM people
-- error 42501: cannot group by protected column "email"
