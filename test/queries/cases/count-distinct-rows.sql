SELECT kind, count(DISTINCT (coupon, rate)), count(DISTINCT (person_id, at::date, 'x'::text)), count(DISTINCT (1, 2))
FROM purchases GROUP BY 1
