SELECT min(p.at), max(p.at), min(v.at), max(v.at) FROM purchases p JOIN visits v USING (person_id)
