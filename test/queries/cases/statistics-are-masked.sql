SELECT (SELECT count(*) FROM pg_stats WHERE tablename = 'people'),
  (SELECT reltuples > 0 FROM pg_class WHERE relname = 'people'), coalesce(pg_relation_size('people'), 0),
  (SELECT coalesce(n_live_tup, 0) FROM pg_stat_user_tables WHERE relname = 'people')
-- analyst sees: [[0, "f", 0, 0]]
