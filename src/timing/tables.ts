/** What the padding knows of tables: their indexes, and sizes that are public or noised. No row is read for it. */
import { LRUCache } from 'lru-cache';
import { normal, type RandomSource } from '../mechanisms/random.js';
import type { StageTable } from '../rewriter/stages/model.js';
import { arrayParameter } from '../sql/arrays.js';
import { quoteLiteral } from '../sql/quote.js';
import { allRows, type Oid, type Parameter, type SqlRunner, textParameter, TypeOid } from '../sql/values.js';
import { workerUnreachable } from '../wire/measure-fault.js';
import type { Snapshot } from '../wire/service-pool.js';

export interface Index {
  readonly name: string;
  readonly unique: boolean;
  /** NULL for an expression. */
  readonly columns: readonly (string | null)[];
}

/** A table itself, or one of its partitions or children. */
interface Member {
  readonly schema: string;
  readonly name: string;
  readonly isForeign: boolean;
  readonly indexes: readonly Index[];
}

export interface Table {
  readonly rows: number;
  readonly bytes: number;
  /** Those that a scan goes through, which leaves out long values. Few of them may hold live rows. */
  readonly heapBytes: number;
  /** Values of its privacy key, if it is a unit table. */
  readonly units: number;
  readonly members: readonly Member[];
}

type Size = Omit<Table, 'members'>;

/** Added before the logarithm is noised, so that a small table's size hides its rows too. */
const PAD: Size = { rows: 10_000, bytes: 4 << 20, heapBytes: 1 << 20, units: 1000 };
/** A unit that holds a share s of a padded size costs ρ = s² / (2 · 0.15²) each time that the size is drawn. */
const LOG_SPREAD = 0.15;
/** A size is drawn again after this long, or once the table has this many times more or fewer rows. */
const DRAW_LIFETIME_MS = 6 * 3_600_000;
const MOST_DRIFT = 2.5;
/** The catalog is read again after this long, or more if it has so many partitions that reading is slow. */
const READING_LIFETIME_MS = 5000;
const LIFETIME_PER_MS_READING = 100;

/**
 * Rows and keys are those last counted, and a guess for the pages added since. It takes the known density, blended with
 * that of a megabyte in which every column takes four bytes and every row has its own key. No figure chooses a formula,
 * for one row could then change the result by more than its share.
 */
const readTableSql = (roots: string, key: string): string => `
  WITH RECURSIVE tree (oid) AS (SELECT unnest(${roots}) UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)
  SELECT json_build_object(
    'bytes', COALESCE(sum(bytes + COALESCE(pg_relation_size(NULLIF(reltoastrelid, 0)), 0)), 0),
    'heapBytes', COALESCE(sum(bytes), 0),
    'rows', COALESCE(sum(counted.rows + growth * (counted.rows + assumed)), 0),
    'units', COALESCE(sum(keys + growth * (keys + assumed)), 0),
    'members', COALESCE(json_agg(json_build_object(
      'schema', nspname, 'name', relname, 'isForeign', relkind = 'f', 'indexes', ARRAY(
      SELECT json_build_object('name', i.relname, 'unique', indisunique AND indisvalid AND indpred IS NULL,
        'columns', ARRAY(
        SELECT (SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = indkey[place])
        FROM generate_series(0, indnkeyatts - 1) place))
      FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am am ON am.oid = i.relam
      WHERE indrelid = c.oid AND amname IN ('btree', 'hash')))), '[]'))
  FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace,
    pg_relation_size(c.oid) bytes,
    LATERAL (SELECT CASE WHEN relkind = 'p' THEN 0 ELSE greatest(reltuples, 0)::float8 END AS rows,
      greatest(relpages, 0) * current_setting('block_size')::float8 AS heap) counted,
    LATERAL (SELECT greatest(bytes - heap, 0) / (heap + ${PAD.heapBytes}) AS growth,
      ${PAD.heapBytes} / (28 + 4 * relnatts) AS assumed,
      least(counted.rows, (
        SELECT max(CASE WHEN n_distinct < 0 THEN -n_distinct * counted.rows ELSE n_distinct END) FROM pg_stats
        WHERE ${key} <> '{}' AND schemaname = nspname AND tablename = relname AND attname = ANY (${key}::name[])
          AND NOT inherited)) AS keys) added`;

const READ_TABLE = readTableSql('ARRAY[$1]', '$2');

/** On Citus the rows are in shards. Each server is asked about those for which it holds the first copy. */
const READ_SHARDS = `
  WITH shard AS (
    SELECT DISTINCT ON (shardid) shard_name(logicalrelid, shardid) AS name, nodename, nodeport
    FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
    WHERE logicalrelid::oid = $1 ORDER BY shardid, placementid
  ), node AS (SELECT nodename, nodeport, array_agg(name) AS shards FROM shard GROUP BY 1, 2)
  SELECT success::text, result FROM (
    SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports, array_agg(format(${quoteLiteral(
      `SELECT (t::jsonb - 'members')::text FROM (${readTableSql('%1$L::regclass[]::oid[]', '%2$L::text[]')}) size (t)`,
    )}, shards, $2)) AS commands FROM node
  ) asked, master_run_on_worker(names, ports, commands, true)`;

type Reader = SqlRunner & Pick<Snapshot, 'hasCitus'>;

/** A table that is not distributed keeps its own size. */
async function withShards(table: Table, parameters: readonly Parameter[], runner: SqlRunner): Promise<Table> {
  const answers = await allRows(runner, { sql: READ_SHARDS, parameters });
  if (answers.some(([success]) => String(success) !== 'true')) throw workerUnreachable();
  const sizes = answers.map(([, json]) => JSON.parse(String(json)) as Size);
  const total = (part: keyof Size): number => sizes.reduce((sum, size) => sum + size[part], 0);
  if (sizes.length === 0) return table;
  return { ...table, rows: total('rows'), bytes: total('bytes'), heapBytes: total('heapBytes'), units: total('units') };
}

export class Tables {
  private readonly readings = new LRUCache<Oid, Table>({ max: 1000, ttl: READING_LIFETIME_MS });
  private readonly draws = new LRUCache<Oid, Size>({ max: 100_000, ttl: DRAW_LIFETIME_MS });

  constructor(private readonly random: RandomSource) {}

  async read(tables: readonly StageTable[], runner: Reader): Promise<ReadonlyMap<Oid, Table>> {
    const read = async (table: StageTable): Promise<[Oid, Table]> => {
      const exact = this.readings.get(table.oid) ?? (await this.load(table, runner));
      return [table.oid, table.owner ? { ...this.noised(table, exact), members: exact.members } : exact];
    };
    return new Map(await Promise.all(tables.map(read)));
  }

  private async load({ oid, owner }: StageTable, runner: Reader): Promise<Table> {
    const repeatedKey = owner?.kind === 'key' && !owner.unique ? owner.columns : [];
    const names = repeatedKey.map((name) => Buffer.from(name));
    const parameters = [
      textParameter(TypeOid.oid, String(oid)),
      arrayParameter({ oid: TypeOid.text, array: TypeOid.textArray }, names),
    ];
    const start = performance.now();
    const [[json] = []] = await allRows(runner, { sql: READ_TABLE, parameters });
    const local = JSON.parse(String(json)) as Table;
    const table = runner.hasCitus ? await withShards(local, parameters, runner) : local;
    const ttl = Math.max(READING_LIFETIME_MS, Math.round((performance.now() - start) * LIFETIME_PER_MS_READING));
    this.readings.set(oid, table, { ttl });
    return table;
  }

  private noised({ oid, owner }: StageTable, exact: Table): Size {
    const kept = this.draws.get(oid);
    const draw = (value: number, pad: number): number => (value + pad) * Math.exp(LOG_SPREAD * normal(this.random));
    const oneRowEach = owner?.kind === 'key' && owner.unique;
    const pad = oneRowEach ? PAD.units : PAD.rows;
    if (kept && Math.abs(Math.log((exact.rows + pad) / kept.rows)) < Math.log(MOST_DRIFT)) return kept;
    const rows = draw(exact.rows, pad);
    const units = owner?.kind === 'key' && !owner.unique ? draw(exact.units, PAD.units) : rows;
    const heapBytes = Math.max(0, draw(exact.heapBytes, PAD.heapBytes) - PAD.heapBytes);
    const size = { rows, units, bytes: draw(exact.bytes, PAD.bytes), heapBytes };
    this.draws.set(oid, size);
    return size;
  }
}
