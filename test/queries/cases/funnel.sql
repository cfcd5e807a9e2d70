WITH step AS (SELECT person_id, page, min(at) AS at FROM visits GROUP BY 1, 2)
SELECT count(a.at), count(b.at), count(c.at) FROM step a
LEFT JOIN step b ON b.person_id = a.person_id AND b.page = '/cart' AND b.at > a.at
LEFT JOIN step c ON c.person_id = b.person_id AND c.page = '/pay' AND c.at > b.at WHERE a.page = '/'
