SELECT kind, count(*), count(r.purchase_id), sum(paid) FROM purchases u LEFT JOIN payments r ON r.purchase_id = u.id GROUP BY 1
-- same as: SELECT kind, count(*), count(r.purchase_id), sum(paid) FROM purchases u LEFT JOIN payments r ON r.purchase_id = u.id AND r.person_id = u.person_id GROUP BY 1
