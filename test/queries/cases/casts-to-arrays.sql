SELECT sum((('{' || lucky || '}')::int[])[2]), sum((picks::bigint[])[2]), count(*) FILTER (WHERE picks::text[] @> '{5}'),
  sum(to_number('$' || dues, 'L9G999D99'))
FROM members
