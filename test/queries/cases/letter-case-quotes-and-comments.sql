select /* who */ P."town" AS "Home Town", COUNT( * ) -- how many
FROM PUBLIC.People p group   by 1
