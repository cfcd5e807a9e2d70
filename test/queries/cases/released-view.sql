SELECT * FROM town_sizes ORDER BY town
