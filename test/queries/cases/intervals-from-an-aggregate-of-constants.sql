SELECT avg(total) FROM (SELECT sum(interval '1 day') AS total FROM visits GROUP BY person_id) v
