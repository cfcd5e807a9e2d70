SELECT sum(secret) FROM people JOIN towns ON name = town JOIN salaries USING (region)
-- error 42501: permission denied for table salaries
