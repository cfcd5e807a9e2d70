SELECT count(*) FROM purchases WHERE at > now() - interval '200 years' AND at::date <= current_date + 100000
