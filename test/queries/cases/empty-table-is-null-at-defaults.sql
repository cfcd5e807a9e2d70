SELECT count(*), sum(amount) FROM refunds
-- analyst sees: [[null, null]]
