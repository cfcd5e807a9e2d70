SELECT count(DISTINCT (pairs, pairs > 1)) FROM (
  SELECT pairs FROM (SELECT count(DISTINCT (kind, rate)) AS pairs FROM purchases WHERE person_id IS NOT NULL GROUP BY person_id) own GROUP BY 1
) released
