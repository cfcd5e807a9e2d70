SELECT max((extract(year FROM joined) || '-' || extract(month FROM joined) || '-1')::date),
  max(to_char(joined, 'YYYYMMDD')::date), min(to_char(joined, 'YYYY/FMMM/FMDD')::timestamp),
  max(to_char(wakes + interval '8 hours', 'HH12:MI PM')::time), sum((age || ' days')::interval),
  count(left('true', 1 + id % 4)::boolean)
FROM people
