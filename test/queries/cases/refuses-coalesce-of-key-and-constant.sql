SELECT count(*) FROM (SELECT coalesce(person_id, 1) AS who FROM purchases) u JOIN people ON id = who
-- error 42501: may belong to different individuals
