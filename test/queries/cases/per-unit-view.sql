SELECT town, avg(spent) FROM spending JOIN people ON id = person_id GROUP BY 1
