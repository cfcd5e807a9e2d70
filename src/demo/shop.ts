import type pg from 'pg';
import { quoteLiteral } from '../sql/quote.js';
import { drawsFor, textArray, weighted } from './draws.js';
import { SHOP_KEYS, SHOP_TABLES } from './schema.js';
import { CATEGORIES, EDITIONS, LANDING_PAGES, REGIONS } from './vocabulary.js';

export { SHOP_POLICY } from './schema.js';

const DEFAULT_CUSTOMERS = 120_000;

const OPENING_DAY = `date '2023-01-01'`;
const LAST_DAY = `date '2025-12-31'`;
const PRODUCTS_PER_CATEGORY = CATEGORIES[0].goods.length * EDITIONS.length;

/**
 * Creates and fills the sample shop; the same size always gives the same rows. There are patterns to find: sign-ups
 * grow, December peaks, business customers buy more and in a hurry, and age drives channel, device and taste.
 */
export async function loadShop(client: pg.ClientBase, customers: number = DEFAULT_CUSTOMERS): Promise<void> {
  await client.query(
    [`SET LOCAL work_mem = '64MB'`, SHOP_TABLES, regions(), products(), people(customers), sales(), SHOP_KEYS].join(
      ';',
    ),
  );
  await client.query('VACUUM (ANALYZE) regions, products, customer, orders, order_lines');
}

function values(rows: readonly (readonly (string | number)[])[]): string {
  const literal = (value: string | number): string => (typeof value === 'string' ? quoteLiteral(value) : String(value));
  return `VALUES ${rows.map((row) => `(${row.map(literal).join(', ')})`).join(', ')}`;
}

function regions(): string {
  return `INSERT INTO regions ${values(REGIONS.map((region) => [region.name, region.country, region.continent]))}`;
}

function products(): string {
  const catalogue = CATEGORIES.flatMap(({ name, goods, typicalPrice }) =>
    goods.flatMap((good) => EDITIONS.map((edition) => [`${edition} ${good}`, name, typicalPrice])),
  );
  return `
    INSERT INTO products
    SELECT id, name, category, ceil(typical * exp(0.4 * ${drawsFor('id').normal('price')})) - 0.01
    FROM (${values(catalogue.map((product, index) => [index + 1, ...product]))}) p (id, name, category, typical)`;
}

function people(customers: number): string {
  const person = drawsFor('id');
  const cities = REGIONS.flatMap(({ country, name, cities }) =>
    Object.entries(cities).map(([city, share]) => [country, name, city, share] as const),
  );
  const shares = cities.reduce((sum, city) => sum + city[3], 0);
  return `
    INSERT INTO customer
    WITH lots AS (
      SELECT row_number() OVER (ORDER BY city) AS lot, country, region, city
      FROM (${values(cities)}) c (country, region, city, share), generate_series(1, share)
    ), people AS MATERIALIZED (
      SELECT id, ${person.integer('city', 1, shares)} AS lot,
        least(95, 17 + ceil(exp(2.95 + 0.55 * ${person.normal('age')})))::integer AS age
      FROM generate_series(1, ${customers}) id
    )
    SELECT id, 'Customer ' || id, 'customer' || id || '@example.com', country, region, city, age,
      CASE WHEN age < 27 AND ${person.fraction('student')} < 0.7 THEN 'student'
        ELSE ${person.choice('segment', weighted({ consumer: 9, family: 6, business: 3 }))} END,
      CASE WHEN ${person.fraction('social')} * age < 9 THEN 'social'
        ELSE ${person.choice('channel', weighted({ search: 5, referral: 2, email: 2, ads: 3 }))} END,
      ${person.choice('page', weighted(LANDING_PAGES))},
      ${OPENING_DAY} + floor((${LAST_DAY} - ${OPENING_DAY}) * (id / ${customers}::float8) ^ 0.8)::integer
    FROM people JOIN lots USING (lot) ORDER BY id`;
}

function sales(): string {
  const person = drawsFor('c_custkey');
  const order = drawsFor('orderkey');
  const line = drawsFor('orderkey * 8 + line');
  const appetite = `exp(0.8 * ${person.normal('appetite')}) * (0.8 + (${LAST_DAY} - c_signup) / 365.0::float8)
    * CASE c_segment WHEN 'business' THEN 1.7 WHEN 'student' THEN 0.7 ELSE 1 END
    * CASE c_channel WHEN 'referral' THEN 1.4 WHEN 'ads' THEN 0.7 ELSE 1 END`;
  const day = `c_signup + floor((${LAST_DAY} - c_signup) * ${order.fraction('day')} ^ 1.2)::integer`;
  const category = `least(${CATEGORIES.length - 1}, floor(${CATEGORIES.length} * ${line.fraction('taste')} ^ (38.0::float8 / age)))`;
  const priorities = textArray(['1-URGENT', '2-HIGH', '3-MEDIUM', '4-LOW']);
  return `
    WITH placed AS MATERIALIZED (
      SELECT row_number() OVER () AS orderkey, * FROM (
        SELECT c_custkey, c_signup, c_age AS age, c_segment = 'business' AS business,
          generate_series(1, least(60, floor(${appetite}))::integer)
        FROM customer ORDER BY c_custkey
      ) o
    ), lines AS MATERIALIZED (
      SELECT orderkey, line,
        (${category} * ${PRODUCTS_PER_CATEGORY} + ceil(${PRODUCTS_PER_CATEGORY} * ${line.fraction('product')} ^ 2))::integer AS product,
        ceil(CASE WHEN business THEN 6 ELSE 2 END * ${line.fraction('quantity')} ^ 2)::integer AS quantity,
        greatest(0, ${line.integer('discount', -6, 4)}) * 0.05 AS discount
      FROM (SELECT *, generate_series(1, ceil(4 * ${order.fraction('lines')} ^ 2)::integer) AS line FROM placed) l
    ), stored AS (
      INSERT INTO order_lines
      SELECT orderkey, line, product, quantity, discount, quantity * p_price * (1 - discount)
      FROM lines JOIN products ON p_productkey = product ORDER BY 1, 2
      RETURNING l_orderkey AS orderkey, l_amount
    )
    INSERT INTO orders
    SELECT orderkey, c_custkey,
      CASE WHEN ${order.fraction('gift')} < 0.08
        THEN greatest(day, make_date(date_part('year', day)::integer, 12, ${order.integer('advent', 1, 22)})) ELSE day END,
      ${priorities}[ceil(4 * ${order.fraction('priority')} ^ CASE WHEN business THEN 1.6 ELSE 0.6 END)::integer],
      ${order.choice('status', weighted({ delivered: 22, returned: 2, cancelled: 1 }))},
      CASE WHEN ${order.fraction('mobile')} * age < 20 THEN 'mobile'
        ELSE ${order.choice('device', weighted({ desktop: 3, tablet: 1 }))} END,
      total
    FROM (SELECT *, ${day} AS day FROM placed) dated
      JOIN (SELECT orderkey, sum(l_amount) AS total FROM stored GROUP BY 1) totals USING (orderkey)
    ORDER BY 1`;
}
