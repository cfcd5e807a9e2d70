SELECT count(*), count(amount), count(DISTINCT person_id), sum(amount), avg(amount), min(amount),
  max(amount), stddev(amount)
FROM refunds
