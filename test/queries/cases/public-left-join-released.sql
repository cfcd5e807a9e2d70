SELECT name, residents FROM towns LEFT JOIN town_sizes ON town = name
