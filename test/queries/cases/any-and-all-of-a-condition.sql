SELECT town, bool_or(active), bool_and(age > 18), every(age > 10), bit_or(age) FROM people GROUP BY town
