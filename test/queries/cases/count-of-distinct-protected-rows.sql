SELECT town, count(*), count(domain) FROM (SELECT DISTINCT town, nullif(right(email, 12), '1@a.example') AS domain FROM people) s GROUP BY town
