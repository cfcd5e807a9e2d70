SELECT lower(left(town, 2)) || lpad(code, 3, '0')::int / 25, replace(initcap(reverse(town)), 'a', 'AA'),
  substring(town FROM 2 FOR 2), trim(BOTH 'A' FROM town), concat_ws('-', town, active),
  sum(length(email) + position('@' IN email))
FROM people
GROUP BY 1, 2, 3, 4, 5
