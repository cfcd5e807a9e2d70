SELECT sum(age), sum(income), sum(score), sum(weight), sum(id::bigint), sum(wallet) FROM people
