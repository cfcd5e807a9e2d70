SELECT name, sum(age) FROM towns LEFT JOIN people ON town = name GROUP BY name ORDER BY 2 DESC LIMIT 2
-- with guards: NULL cells sort last
