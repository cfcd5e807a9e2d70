SELECT coalesce(person_id, 0), count(*) FROM purchases GROUP BY 1
-- error 42501: cannot group by protected column "person_id"
