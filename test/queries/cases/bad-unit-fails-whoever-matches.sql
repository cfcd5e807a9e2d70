SELECT count(date_trunc('fortnight', at)) FROM purchases WHERE kind = 'none'
-- error 22023: fortnight
