SELECT min(to_timestamp(since, 'DD/MM/YYYY HH24:MI')), sum(to_number(dues, '9G999D99')), sum(to_number(dues, '9,999.9')),
  sum((string_to_array(lucky, ',')::int[])[2]), count(*) FILTER (WHERE raw::jsonb @> '{"k": 1}')
FROM members
