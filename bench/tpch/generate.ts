import { type Draws, drawsFor, textArray } from '../../src/demo/draws.js';
import * as words from './words.js';

const CURRENT_DATE = `date '1995-06-17'`;

/** INSERT statements that fill the TPC-H tables with the specification's row counts and distributions. */
export function insertStatements(scale: number): string[] {
  const rows = (atScaleOne: number): number => Math.round(atScaleOne * scale);
  const counts = { suppliers: rows(10_000), parts: rows(200_000), customers: rows(150_000), orders: rows(1_500_000) };
  if (!(counts.suppliers >= 10 && scale <= 300)) throw new RangeError(`scale must be 0.001 to 300, got ${scale}`);
  return [geography(), suppliers(counts), parts(counts), customers(counts), lineItems(counts), orders(counts)];
}

type Counts = Readonly<Record<'suppliers' | 'parts' | 'customers' | 'orders', number>>;

const row = drawsFor('i');

/** A slice of one long text: far cheaper than choosing each word. */
function comment(draws: Draws, stream: string, shortest: number, longest: number): string {
  const text = Array.from({ length: 400 }, (_, i) => words.COMMENT_WORDS[((i * i) % 397) % words.COMMENT_WORDS.length]);
  const slice = `${draws.integer(`${stream} start`, 1, 2000)}, ${draws.integer(`${stream} length`, shortest, longest)}`;
  // Slicing bytes takes constant time; slicing text would scan it from the start.
  return `encode(substr('${text.join(' ')}'::bytea, ${slice}), 'escape')`;
}

/** Name, address, nation, phone and balance, which suppliers and customers share. */
function party(kind: string): string {
  const nation = row.integer(`${kind} nation`, 0, 24);
  const digits = [row.integer('area', 100, 999), row.integer('exchange', 100, 999), row.integer('line', 1000, 9999)];
  return `i, '${kind}#' || lpad(i::text, 9, '0'), left(md5('${kind}' || i), ${row.integer('address', 10, 32)}), ${nation},
    concat_ws('-', 10 + ${nation}, ${digits.join(', ')}), ${row.integer(`${kind} balance`, -99_999, 999_999)} * 0.01`;
}

function syllables(stream: string, lists: readonly (readonly string[])[]): string {
  return `concat_ws(' ', ${lists.map((choices, place) => row.choice(`${stream} ${place}`, choices)).join(', ')})`;
}

const retailCents = (part: string): string => `(90000 + (${part} / 10) % 20001 + 100 * (${part} % 1000))`;

/** The `nth` (0 to 3) of a part's four suppliers, which are distinct at any scale. */
function supplierOf(part: string, nth: string, { suppliers }: Counts): string {
  const step = Math.floor(suppliers / 4);
  return `((${part} + ${nth} * (${step} + (${part} - 1) / ${suppliers} % ${Math.ceil(step / 4)})) % ${suppliers} + 1)`;
}

function geography(): string {
  return `
    INSERT INTO region SELECT i - 1, name, ${comment(row, 'region', 31, 115)}
    FROM unnest(${textArray(words.REGIONS)}) WITH ORDINALITY AS r (name, i);
    INSERT INTO nation SELECT i - 1, name, region, ${comment(row, 'nation', 31, 114)}
    FROM unnest(${textArray(words.NATIONS)}, ARRAY[${words.REGION_OF_NATION.join()}]) WITH ORDINALITY AS n (name, region, i)`;
}

function suppliers(counts: Counts): string {
  return `
    INSERT INTO supplier
    SELECT ${party('Supplier')},
      CASE WHEN i % 2000 = 7 THEN 'Customer notes: Complaints' ELSE ${comment(row, 'supplier', 25, 100)} END
    FROM generate_series(1, ${counts.suppliers}) i`;
}

function parts(counts: Counts): string {
  const maker = row.integer('maker', 1, 5);
  const offer = drawsFor('i * 4 + nth');
  return `
    INSERT INTO part
    SELECT i, ${syllables('name', Array(5).fill(words.COLOURS))}, 'Manufacturer#' || ${maker},
      'Brand#' || ${maker} || ${row.integer('brand', 1, 5)}, ${syllables('type', words.TYPE_SYLLABLES)},
      ${row.integer('size', 1, 50)}, ${syllables('container', words.CONTAINER_SYLLABLES)}, ${retailCents('i')} * 0.01,
      ${comment(row, 'part', 5, 22)}
    FROM generate_series(1, ${counts.parts}) i;
    INSERT INTO partsupp
    SELECT i, ${supplierOf('i', 'nth', counts)}, ${offer.integer('available', 1, 9999)},
      ${offer.integer('cost', 100, 100_000)} * 0.01, ${comment(offer, 'offer', 49, 198)}
    FROM (SELECT i, generate_series(0, 3) AS nth FROM generate_series(1, ${counts.parts}) i) offers`;
}

function customers(counts: Counts): string {
  return `
    INSERT INTO customer
    SELECT ${party('Customer')}, ${row.choice('segment', words.SEGMENTS)}, ${comment(row, 'customer', 29, 116)}
    FROM generate_series(1, ${counts.customers}) i`;
}

const order = drawsFor('orderkey');
const ORDER_DATE = `(date '1992-01-01' + ${order.integer('order date', 0, 2405)})`;

function lineItems(counts: Counts): string {
  const line = drawsFor('orderkey::bigint * 8 + line');
  // Order keys use the first 8 of every 32 numbers. OFFSET 0 has each draw computed once.
  return `
    INSERT INTO lineitem
    SELECT orderkey, part, ${supplierOf('part', line.integer('supplier', 0, 3), counts)}, line, quantity,
      quantity * ${retailCents('part')} * 0.01, ${line.integer('discount', 0, 10)} * 0.01,
      ${line.integer('tax', 0, 8)} * 0.01,
      CASE WHEN shipped + transit <= ${CURRENT_DATE} THEN ${line.choice('return', ['R', 'A'])} ELSE 'N' END,
      CASE WHEN shipped > ${CURRENT_DATE} THEN 'O' ELSE 'F' END,
      shipped, ${ORDER_DATE} + ${line.integer('commit', 30, 90)}, shipped + transit,
      ${line.choice('instruction', words.INSTRUCTIONS)}, ${line.choice('mode', words.SHIP_MODES)},
      ${comment(line, 'line', 10, 43)}
    FROM (
      SELECT orderkey, line, ${line.integer('part', 1, counts.parts)} AS part,
        ${line.integer('amount', 1, 50)} AS quantity, ${ORDER_DATE} + ${line.integer('ship', 1, 121)} AS shipped,
        ${line.integer('transit', 1, 30)} AS transit
      FROM (
        SELECT orderkey, generate_series(1, ${order.integer('lines', 1, 7)}) AS line
        FROM (SELECT i / 8 * 32 + i % 8 AS orderkey FROM generate_series(1, ${counts.orders}) i) keys
      ) lines OFFSET 0
    ) drawn`;
}

function orders(counts: Counts): string {
  // Every third customer places no order.
  const buyer = order.integer('buyer', 0, Math.floor((counts.customers * 2) / 3) - 1);
  const clerk = order.integer('clerk', 1, Math.ceil(counts.orders / 1500));
  return `
    INSERT INTO orders
    SELECT orderkey, ${buyer} * 3 / 2 + 1, status, total, ${ORDER_DATE}, ${order.choice('priority', words.PRIORITIES)},
      'Clerk#' || lpad(${clerk}::text, 9, '0'), 0,
      CASE WHEN ${order.fraction('special')} < 0.0107 THEN 'special handling requests ' ELSE '' END
        || ${comment(order, 'order', 19, 53)}
    FROM (
      SELECT l_orderkey AS orderkey, sum(l_extendedprice * (1 + l_tax) * (1 - l_discount)) AS total,
        CASE WHEN min(l_linestatus) = max(l_linestatus) THEN min(l_linestatus) ELSE 'P' END AS status
      FROM lineitem GROUP BY 1 ORDER BY 1
    ) totals`;
}
