SELECT size / 3, count(*) FROM shops GROUP BY 1
