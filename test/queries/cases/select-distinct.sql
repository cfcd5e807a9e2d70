SELECT DISTINCT town, active FROM people
