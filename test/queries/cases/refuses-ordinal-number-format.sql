SELECT count(to_char(income, '999TH')) FROM people
-- error 22023: must not use V, RN or TH
