SELECT place, count(*) FROM (
  SELECT percent_rank() OVER (PARTITION BY person_id ORDER BY lower(page || 'a'), date_trunc('day', at), at) AS place FROM visits
) v GROUP BY 1
