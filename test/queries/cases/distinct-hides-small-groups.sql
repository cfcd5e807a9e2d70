SELECT DISTINCT town FROM people ORDER BY 1
-- analyst sees: [["Ash"], ["Birch"], ["Cedar"], [null]]
