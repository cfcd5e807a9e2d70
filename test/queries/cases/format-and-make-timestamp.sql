SELECT format('%s: %s%%', town, active), min(make_timestamp(2024, 2, 1 + id % 29, id % 24, 30, 1.5)), max(make_time(id % 24, 5, 60))
FROM people GROUP BY 1
