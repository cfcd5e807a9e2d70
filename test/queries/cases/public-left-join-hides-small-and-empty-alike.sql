SELECT name, count(p.id)
FROM towns
LEFT JOIN people p ON p.town = name
WHERE name IN ('Ghost', 'Tinyville')
GROUP BY name
ORDER BY name
-- analyst sees: [["Ghost", null], ["Tinyville", null]]
