/** A mid-size shop, and the panels of its dashboard. */
import { drawsFor } from '../../src/demo/draws.js';
import type { Question } from './answers.js';

const CUSTOMERS = 24_000;
const [person, purchase] = [drawsFor('c.id'), drawsFor('c.id * 1000 + visit')];

/** Half the customers buy once, and a few buy hundreds of times. All join in the first quarter, and interest fades. */
export const SHOP = `
  CREATE TABLE customer (id int PRIMARY KEY, joined date);
  CREATE TABLE orders (
    id serial PRIMARY KEY, customer_id int NOT NULL REFERENCES customer, day date, amount numeric(10, 2), items int
  );
  INSERT INTO customer
  SELECT c.id, date '2024-01-01' + ${person.integer('joined', 0, 85)} FROM generate_series(1, ${CUSTOMERS}) c (id);
  INSERT INTO orders (customer_id, day, amount, items)
  SELECT c.id,
    joined + (least(visit - 1, 1) * (date '2025-06-30' - joined) * ${purchase.fraction('day')} ^ 1.3)::int,
    26 * exp((${person.normal('taste')} + ${purchase.normal('amount')}) / 2),
    1 + floor(-2 * ln(${purchase.fraction('items')}))
  FROM customer c, generate_series(1, least(250, ceil(exp(1.35 * ${person.normal('loyalty')})))::int) visit;
  CREATE INDEX ON orders (customer_id);
  ANALYZE`;

export const POLICY = `
  ALTER TABLE customer ADD PRIVACY_KEY (id);
  ALTER TABLE customer SET PU;
  ALTER TABLE orders ADD PRIVACY_LINK (customer_id) REFERENCES customer (id)`;

const MONTH = `date_trunc('month', day)`;
const [ORDERS, BUYERS, REVENUE, AVERAGE] = ['count(*)', 'count(DISTINCT customer_id)', 'sum(amount)', 'avg(amount)'];

export const PANELS: Readonly<Record<string, Question>> = {
  headline: { cells: [ORDERS, BUYERS, REVENUE, AVERAGE], from: 'orders' },
  'monthly revenue': { keys: [MONTH], cells: [REVENUE], from: 'orders' },
  'monthly buyers': { keys: [MONTH], cells: [BUYERS], from: 'orders' },
  'monthly average': { keys: [MONTH], cells: [AVERAGE], from: 'orders' },
  'weekly revenue': { keys: [`date_trunc('week', day)`], cells: [REVENUE], from: 'orders' },
  'daily orders': { keys: ['day'], cells: [ORDERS], from: `orders WHERE day >= '2025-06-01'` },
  cohorts: {
    keys: [`date_trunc('month', joined)`, MONTH],
    cells: [BUYERS],
    from: 'orders JOIN customer c ON c.id = customer_id',
  },
  'basket sizes': { keys: ['items'], cells: [ORDERS], from: 'orders' },
};
