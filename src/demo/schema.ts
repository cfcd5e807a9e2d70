export const SHOP_TABLES = `
  CREATE TABLE regions (r_name text NOT NULL, r_country text NOT NULL, r_continent text NOT NULL);
  CREATE TABLE products (
    p_productkey integer NOT NULL, p_name text NOT NULL, p_category text NOT NULL, p_price numeric(10, 2) NOT NULL
  );
  CREATE TABLE customer (
    c_custkey integer NOT NULL, c_name text NOT NULL, c_email text NOT NULL,
    c_country text NOT NULL, c_region text NOT NULL, c_city text NOT NULL,
    c_age integer NOT NULL, c_segment text NOT NULL, c_channel text NOT NULL,
    c_landing_page text NOT NULL, c_signup date NOT NULL
  );
  CREATE TABLE orders (
    o_orderkey integer NOT NULL, o_custkey integer NOT NULL, o_orderdate date NOT NULL,
    o_orderpriority text NOT NULL, o_status text NOT NULL, o_device text NOT NULL, o_totalprice numeric(12, 2) NOT NULL
  );
  CREATE TABLE order_lines (
    l_orderkey integer NOT NULL, l_linenumber integer NOT NULL, l_productkey integer NOT NULL,
    l_quantity integer NOT NULL, l_discount numeric(3, 2) NOT NULL, l_amount numeric(12, 2) NOT NULL
  )`;

export const SHOP_KEYS = `
  ALTER TABLE regions ADD PRIMARY KEY (r_name);
  ALTER TABLE products ADD PRIMARY KEY (p_productkey);
  ALTER TABLE customer ADD PRIMARY KEY (c_custkey), ADD FOREIGN KEY (c_region) REFERENCES regions;
  ALTER TABLE orders ADD PRIMARY KEY (o_orderkey), ADD FOREIGN KEY (o_custkey) REFERENCES customer;
  ALTER TABLE order_lines ADD PRIMARY KEY (l_orderkey, l_linenumber),
    ADD FOREIGN KEY (l_orderkey) REFERENCES orders, ADD FOREIGN KEY (l_productkey) REFERENCES products;
  CREATE INDEX ON orders (o_custkey)`;

/** Declares `customer` as the privacy unit. Run it through the proxy. */
export const SHOP_POLICY = `
  ALTER TABLE customer ADD PRIVACY_KEY (c_custkey);
  ALTER TABLE customer SET PU;
  ALTER TABLE customer ADD PROTECTED (c_name, c_email);
  ALTER TABLE orders ADD PRIVACY_LINK (o_custkey) REFERENCES customer (c_custkey);
  ALTER TABLE order_lines ADD PRIVACY_LINK (l_orderkey) REFERENCES orders (o_orderkey);
  GRANT SELECT ON regions, products TO pacsql_analyst`;

export const SHOP_RELEASE = `
  CREATE PRIVATE RELEASE audience ON customer (
    TREE geo HIERARCHY (c_country, c_region, c_city),
    TREE page PATH (c_landing_page, '/', 3),
    TREE age RANGE (c_age, 0, 120)
  ) WITH (epsilon = 1, delta = 1e-6)`;

export const SHOP_VIEW = `
  CREATE PRIVATE MATERIALIZED VIEW sales APPEND BY month WITH (epsilon = 1, max_age = '35 days') AS
  SELECT date_trunc('month', o_orderdate)::date AS month, o_device AS device, count(*) AS orders,
    sum(o_totalprice) AS revenue, round(pacsql.stderr(sum(o_totalprice))) AS revenue_stderr
  FROM orders GROUP BY 1, 2`;
