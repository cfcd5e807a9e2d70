-- A suggested privacy policy. Review it, then run it with psql, through the proxy, as an admin.
BEGIN;

ALTER TABLE public."Users" ADD PRIVACY_KEY (id);
ALTER TABLE public."Users" SET PU;
ALTER TABLE public."Users" ADD PROTECTED (name, "homePhone", badge, address_id, referrer);

ALTER TABLE public.rental ADD PRIVACY_LINK (renter) REFERENCES public."Users" (id);
-- Review: a row is protected for one unit only. The other choices are:
-- ALTER TABLE public.rental ADD PRIVACY_LINK (gift_for) REFERENCES public."Users" (id);
ALTER TABLE public.rental ADD PROTECTED ("order", gift_for);

ALTER TABLE other.payment ADD PRIVACY_LINK (rental) REFERENCES public.rental ("order");
ALTER TABLE other.payment ADD PROTECTED (notes);

-- Review: this link is guessed from a column name, since there is no foreign key.
ALTER TABLE public.visit ADD PRIVACY_LINK (user_id) REFERENCES public."Users" (id);
ALTER TABLE public.visit ADD PROTECTED (origin);

-- Review: each of these rows belongs to at most one row of the table that references it.
ALTER TABLE public.address ADD PRIVACY_LINK (id) REFERENCES public."Users" (address_id);
ALTER TABLE public.address ADD PROTECTED (street);

GRANT USAGE ON SCHEMA other TO pacsql_analyst;

COMMIT;

-- These tables reach no unit. Uncomment those that say nothing about individuals: analysts will see every row.
-- GRANT SELECT ON public.U&"line\000aSELECT 1/0; --" TO pacsql_analyst;
-- GRANT SELECT ON public.country TO pacsql_analyst;

-- Do not grant these. Link them or make them units, or leave them closed to analysts.
-- public.legacy: link column user_id is of type numeric, but public."Users".id is of type integer. Link matching columns, or run ALTER TABLE public.legacy ALTER user_id TYPE integer USING user_id::integer.
-- public.staff: (last_name) may identify people.
