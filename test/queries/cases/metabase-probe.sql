SELECT TRUE AS "_" FROM "public"."people" WHERE 1 <> 1 LIMIT 0
