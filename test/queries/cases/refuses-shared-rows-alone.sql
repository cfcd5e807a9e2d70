SELECT town, count(*) FROM addresses GROUP BY 1
-- error 42501: can be read only through the rows of "shops"
