SELECT "source"."kind" AS "kind",
  SUM(COUNT(*)) OVER (ORDER BY "source"."kind" ASC ROWS UNBOUNDED PRECEDING) AS "count"
FROM (SELECT "public"."purchases"."kind" AS "kind", "public"."purchases"."id" AS "id" FROM "public"."purchases") AS "source"
GROUP BY "source"."kind"
