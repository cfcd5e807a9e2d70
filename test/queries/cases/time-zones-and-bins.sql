SELECT date(at AT TIME ZONE 'Asia/Tokyo') >= '2024-06-01', date_bin('90 days', at, '2024-01-01'), count(*)
FROM purchases
GROUP BY 1, 2
