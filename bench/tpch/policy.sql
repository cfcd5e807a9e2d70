ALTER TABLE customer ADD PRIVACY_KEY (c_custkey);
ALTER TABLE customer SET PU;
ALTER TABLE customer ADD PROTECTED (c_name, c_address, c_acctbal, c_comment);
ALTER TABLE orders ADD PRIVACY_LINK (o_custkey) REFERENCES customer (c_custkey);
ALTER TABLE lineitem ADD PRIVACY_LINK (l_orderkey) REFERENCES orders (o_orderkey);
GRANT SELECT ON region, nation, supplier, part, partsupp TO pacsql_analyst;
