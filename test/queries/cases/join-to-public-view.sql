SELECT region, count(*), sum(pace) FROM people JOIN northern ON name = town GROUP BY 1
-- same as: SELECT upper(region) AS region, count(*), sum(1000 / NULLIF(founded - 1100, 0)) FROM people JOIN towns ON name = town WHERE region = 'north' GROUP BY 1
