SELECT sum(strpos(country, 'e')) FROM members
-- error 0A000: function strpos(public.citext, public.citext) cannot be used
-- hint: lower(x::text)
