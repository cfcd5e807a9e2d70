SELECT min(joined), max(joined), min(wakes), max(patience) FROM people
