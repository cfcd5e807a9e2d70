SELECT count(*) FILTER (WHERE email LIKE 'user1%'),
  count(*) FILTER (WHERE town ILIKE ANY (ARRAY['a%', 'B_rch'])),
  count(*) FILTER (WHERE email ~ '^user\d{2}@'), count(*) FILTER (WHERE town SIMILAR TO '(A|C)%'),
  count(*) FILTER (WHERE email LIKE '%' || code || '%'),
  count(*) FILTER (WHERE town LIKE 'A!%' ESCAPE '!')
FROM people
