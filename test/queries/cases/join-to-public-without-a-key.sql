SELECT label, sum(amount) FROM purchases JOIN labels USING (kind) GROUP BY 1
