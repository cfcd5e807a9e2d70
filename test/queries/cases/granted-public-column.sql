SELECT region, count(*) FROM people JOIN towns ON name = town JOIN salaries USING (region) GROUP BY 1
