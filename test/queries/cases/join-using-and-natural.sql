SELECT kind, page, sum(amount * tax)
FROM purchases JOIN (SELECT person_id, page FROM visits) v USING (person_id) NATURAL JOIN kinds
GROUP BY 1, 2
