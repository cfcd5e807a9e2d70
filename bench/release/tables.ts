/** Loads workloads into PostgreSQL, and builds and reads releases of them through the proxy. */
import type pg from 'pg';
import { Oracle } from '../../src/mechanisms/trees/oracle.js';
import type { ReleaseDocument } from '../../src/release/model.js';
import { withSite, type Bench, type Site } from '../harness/site.js';
import { CHAIN_TOP, type Trait } from './workloads.js';

const ROWS_PER_INSERT = 100_000;

export interface Column {
  readonly name: string;
  readonly type: string;
  value(unit: number): string | number;
}

const POLICY = 'ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU';

export async function loadTable(
  client: pg.Client,
  table: string,
  rows: number,
  columns: readonly Column[],
): Promise<void> {
  const all = [{ name: 'id', type: 'int', value: (row: number) => row }, ...columns];
  await client.query(`CREATE TABLE ${table} (${all.map(({ name, type }) => `${name} ${type} NOT NULL`).join(', ')})`);
  for (let first = 0; first < rows; first += ROWS_PER_INSERT) {
    const length = Math.min(ROWS_PER_INSERT, rows - first);
    await client.query(
      `INSERT INTO ${table} SELECT * FROM unnest(${all.map(({ type }, index) => `$${index + 1}::${type}[]`).join(', ')})`,
      all.map(({ value }) => `{${Array.from({ length }, (_, row) => value(first + row)).join()}}`),
    );
  }
  await client.query(`ALTER TABLE ${table} ADD PRIMARY KEY (id)`);
  await client.query(`VACUUM (FREEZE, ANALYZE) ${table}`);
}

export function withPeople(
  bench: Bench,
  name: string,
  units: number,
  columns: readonly Column[],
  work: (site: Site) => Promise<void>,
  more?: (client: pg.Client) => Promise<void>,
): Promise<void> {
  const load = async (client: pg.Client): Promise<void> => {
    await loadTable(client, 'people', units, columns);
    await more?.(client);
  };
  return withSite(bench, { name: `release_${name}_${units}`, policy: POLICY, load }, work);
}

export async function inTurn<Result>(runs: number, run: () => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < runs) results.push(await run());
  return results;
}

export const whole = (value: number): string => Math.round(value).toLocaleString('en-US');

export const GEO_COLUMNS = ['country', 'region', 'city'];

export function columnsOf(trait: Trait, index: number): Column[] {
  if (trait.kind === 'chain') return [{ name: `amount${index}`, type: 'bigint', value: (unit) => trait.values[unit]! }];
  const { trie, nodes } = trait.planted;
  if (trait.kind === 'url')
    return [{ name: 'url', type: 'text', value: (unit) => `/${trie.pathTo(nodes[unit]!).join('/')}` }];
  return GEO_COLUMNS.map((name, depth) => ({ name, type: 'text', value: (unit) => trie.pathTo(nodes[unit]!)[depth]! }));
}

export function treeOf({ kind }: Trait, index: number): string {
  if (kind === 'chain') return `RANGE (amount${index}, 0, ${CHAIN_TOP})`;
  return kind === 'geo' ? `HIERARCHY (${GEO_COLUMNS.join(', ')})` : "PATH (url, '/', 12)";
}

/** The release is called `summary`, and has the default ε = 1 and δ = 1e-6. */
export async function withRelease<Result>(
  admin: pg.Client,
  trees: readonly string[],
  work: () => Promise<Result>,
): Promise<Result> {
  await admin.query(`CREATE PRIVATE RELEASE summary ON people (${trees.join(', ')})`);
  try {
    return await work();
  } finally {
    await admin.query('DROP PRIVATE RELEASE summary');
  }
}

/** For checking every node, of which there are too many to ask about one by one. */
export async function exported(client: pg.Client): Promise<ReleaseDocument & { oracle: Oracle }> {
  const { release } = (await client.query<{ release: ReleaseDocument }>('SHOW PRIVATE RELEASE summary JSON')).rows[0]!;
  return { ...release, oracle: new Oracle(release.content.summary) };
}
