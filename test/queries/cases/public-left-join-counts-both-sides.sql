SELECT region, count(DISTINCT t.name), max(founded), count(p.id), count(*), sum(founded), sum(coalesce(age, 1)), min(grade)
FROM towns t LEFT JOIN people p ON p.town = t.name AND p.active GROUP BY 1
