SELECT format('%s: %s', kind, to_char(sum(amount), 'FM999G999')), jsonb_build_object('n', count(*))
FROM purchases
GROUP BY kind
