SELECT (SELECT sum(paid) FROM payments r, purchases u, people p WHERE r.purchase_id = u.id AND p.id = u.person_id AND paid > 0),
  (SELECT count(*) FROM purchases WHERE id IN (SELECT purchase_id FROM payments WHERE paid > 0)),
  (SELECT count(*) FROM payments WHERE paid > 0 AND EXISTS (SELECT FROM purchases WHERE id = purchase_id)),
  (SELECT sum(price) FROM items JOIN payments USING (purchase_id) WHERE paid > 0)
