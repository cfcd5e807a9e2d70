SELECT count(*) FROM items a JOIN items b ON a.purchase_id = b.purchase_id AND a.line < b.line
