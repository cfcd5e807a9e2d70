SELECT count(*), sum(age), avg(age), max(joined), count(DISTINCT code) FROM people WHERE town = 'Tinyville'
-- analyst sees: [[null, null, null, null, null]]
