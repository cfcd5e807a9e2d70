SELECT CAST(DATE_TRUNC('month', "public"."purchases"."at") AS date) AS "at",
  CAST(extract(isodow from "public"."purchases"."at") AS integer) > 5 AS "weekend", COUNT(*) AS "count"
FROM "public"."purchases"
GROUP BY CAST(DATE_TRUNC('month', "public"."purchases"."at") AS date),
  CAST(extract(isodow from "public"."purchases"."at") AS integer) > 5
