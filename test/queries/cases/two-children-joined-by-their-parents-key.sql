SELECT sum(paid * price) FROM payments JOIN purchases ON purchases.id = purchase_id JOIN items USING (purchase_id) WHERE paid > 0
