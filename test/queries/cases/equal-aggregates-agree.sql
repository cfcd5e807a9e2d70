SELECT sum(amount) - sum(amount), (SELECT count(*) FROM people) - (SELECT count(*) FROM people) FROM purchases
-- analyst sees: [[0, 0]]
