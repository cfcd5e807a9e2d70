SELECT to_timestamp(floor(extract(epoch from at) / 7776000) * 7776000) AS "time", count(*)
FROM visits
GROUP BY 1
ORDER BY 1
