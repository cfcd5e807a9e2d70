SELECT pacsql.low(sum(residents)), pacsql.stderr(sum(residents)) FROM town_sizes
-- analyst sees: [[null, null]]
