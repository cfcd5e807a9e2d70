SELECT a.kind, b.kind, count(*)
FROM purchases a JOIN purchases b ON a.person_id = b.person_id AND a.at < b.at
GROUP BY 1, 2
