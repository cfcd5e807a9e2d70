SELECT sorted, count(*) FROM people WHERE sorted COLLATE "C" < spelt COLLATE "C" GROUP BY 1
