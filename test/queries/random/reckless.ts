import type { Chance } from '../expressions.js';

/** Queries that are put together with no regard for whose rows meet. Most must be refused. */

/** What a column's values name. Equalities between two of one kind are those that the proofs turn on. */
type Kind = 'person' | 'sale' | 'place' | 'value';
interface Column {
  readonly sql: string;
  readonly kind: Kind;
}
interface Rows {
  readonly sql: string;
  readonly columns: readonly Column[];
}

const TABLES: Record<string, Record<string, Kind>> = {
  people: { id: 'person', home: 'place', v: 'value' },
  sales: { id: 'sale', person: 'person', v: 'value' },
  visits: { person: 'person', sale: 'sale', v: 'value' },
  lines: { sale: 'sale', v: 'value' },
  places: { id: 'place', v: 'value' },
  codes: { id: 'value', v: 'value' },
};
const TABLE_ODDS = 'people people people sales sales visits visits lines places codes'.split(' ');

/** Small, and with the same few numbers in every column, so that any condition holds between some two units. */
export const tablesIn = (schema: string) => `CREATE SCHEMA ${schema};
  CREATE TABLE ${schema}.places (id int PRIMARY KEY, v int);
  CREATE TABLE ${schema}.people (id int PRIMARY KEY, home int REFERENCES ${schema}.places, v int);
  CREATE TABLE ${schema}.sales (id int PRIMARY KEY, person int, v int);
  CREATE TABLE ${schema}.visits (person int NOT NULL REFERENCES ${schema}.people ON DELETE CASCADE, sale int, v int NOT NULL);
  CREATE TABLE ${schema}.lines (sale int, v int);
  CREATE TABLE ${schema}.codes (id int PRIMARY KEY, v int);
  INSERT INTO ${schema}.places VALUES (1, 2), (2, 1), (3, 3);
  INSERT INTO ${schema}.people VALUES (1, 1, 2), (2, 1, 3), (3, 2, NULL), (4, NULL, 1);
  INSERT INTO ${schema}.sales VALUES (1, 2, 1), (2, 1, 3), (3, 1, NULL), (4, NULL, 2), (5, 3, 2), (6, 5, 1);
  INSERT INTO ${schema}.visits VALUES (1, 2, 1), (2, 2, 3), (2, 1, 2), (3, NULL, 1), (4, 4, 2);
  INSERT INTO ${schema}.lines VALUES (1, 3), (2, 1), (2, 2), (4, 1), (5, NULL), (NULL, 3), (7, 2);
  INSERT INTO ${schema}.codes VALUES (1, 2), (2, 2), (3, NULL)`;

export const policyIn = (schema: string) => `ALTER TABLE ${schema}.people ADD PRIVACY_KEY (id), SET PU;
  ALTER TABLE ${schema}.sales ADD PRIVACY_LINK (person) REFERENCES ${schema}.people (id);
  ALTER TABLE ${schema}.visits ADD PRIVACY_LINK (person) REFERENCES ${schema}.people (id);
  ALTER TABLE ${schema}.lines ADD PRIVACY_LINK (sale) REFERENCES ${schema}.sales (id);
  ALTER TABLE ${schema}.places ADD PRIVACY_LINK (id) REFERENCES ${schema}.people (home)`;

/** NULL is the unit of the rows that have no owner. */
export const removing = (unit: number | null, schema: string) => `
  DELETE FROM ${schema}.lines l WHERE (SELECT person FROM ${schema}.sales WHERE id = l.sale) IS NOT DISTINCT FROM ${unit};
  DELETE FROM ${schema}.sales WHERE person IS NOT DISTINCT FROM ${unit};
  DELETE FROM ${schema}.people WHERE id = ${unit};
  DELETE FROM ${schema}.places p WHERE NOT EXISTS (SELECT FROM ${schema}.people WHERE home = p.id)`;

/** A number that changes with nearly any of these. */
const digestOf = (columns: readonly Column[]): string =>
  columns.map(({ sql }, index) => `coalesce(${sql}, 9) * ${index + 1}`).join(' + ');

export class Reckless {
  private aliases = 0;

  constructor(
    private readonly dice: Chance,
    private readonly schema: string,
  ) {}

  query(): string {
    const isCorrelated = this.dice.chance(50);
    const { sql, columns } = this.filtered(isCorrelated ? 0 : this.dice.pick([2, 3, 3, 4]), []);
    const values = columns.filter(({ kind }) => kind === 'value');
    const key = values.length > 0 && this.dice.chance(30) ? `GROUP BY ${this.dice.pick(values).sql}` : '';
    const inner = isCorrelated && this.filtered(this.dice.pick([2, 3]), columns);
    const measured = inner ? `(SELECT sum(${digestOf(inner.columns)}) FROM ${inner.sql})` : digestOf(columns);
    return `SELECT count(*), sum(${measured}) FROM ${sql} ${key}`;
  }

  /** One of that kind, nearly always, where there is one. */
  private like(kind: Kind, columns: readonly Column[]): Column {
    const alike = columns.filter((column) => column.kind === kind);
    return this.dice.pick(alike.length > 0 && this.dice.chance(95) ? alike : columns);
  }

  private equality(one: readonly Column[], other: readonly Column[]): string {
    const shared = one.filter(({ kind }) => kind !== 'value' && other.some((column) => column.kind === kind));
    const left = this.dice.pick(shared.length > 0 && this.dice.chance(90) ? shared : one);
    return `${left.sql} ${this.dice.chance(96) ? '=' : 'IS NOT DISTINCT FROM'} ${this.like(left.kind, other).sql}`;
  }

  private condition(depth: number, own: readonly Column[], outer: readonly Column[]): string {
    const { pick, under } = this.dice;
    const [column, all] = [pick(own), [...own, ...outer]];
    const not = pick(['', 'NOT']);
    const simple = [
      () => `${column.sql} = ${1 + under(3)}`,
      () => `${column.sql} IS ${not} NULL`,
      () => this.equality(own, all),
    ];
    const nested = [
      () => `${not} EXISTS ${this.select(depth - 1, all, [column.kind])}`,
      () => `${not} EXISTS ${this.select(depth - 1, all, [column.kind])}`,
      () => `${column.sql} ${not} IN ${this.select(depth - 1, pick([all, outer]), [column.kind])}`,
      () => `${column.sql} ${pick(['=', '<', '>= ALL'])} ${this.select(depth - 1, all, [column.kind])}`,
      () => `(${this.condition(depth - 1, own, outer)} OR ${this.condition(depth - 1, own, outer)})`,
    ];
    return pick(depth > 0 && this.dice.chance(60) ? nested : simple)();
  }

  private named(sql: string, kinds: Record<string, Kind>): Rows {
    const alias = `r${++this.aliases}`;
    const columns = Object.entries(kinds).map(([name, kind]) => ({ sql: `${alias}.${name}`, kind }));
    return { sql: `${sql} ${alias}`, columns };
  }

  /** All of it, the rows that match an enclosing row, or those of one unit, which may then be missing. */
  private table(outer: readonly Column[]): Rows {
    const name = this.dice.pick(TABLE_ODDS);
    const whole = this.named(`${this.schema}.${name}`, TABLES[name]!);
    if (this.dice.chance(50)) return whole;
    const isTied = outer.length > 0 && this.dice.chance(65);
    const condition = isTied
      ? this.equality(whole.columns, outer)
      : `${whole.columns[0]!.sql} = ${1 + this.dice.under(3)}`;
    return this.named(`LATERAL (SELECT * FROM ${whole.sql} WHERE ${condition})`, TABLES[name]!);
  }

  private from(depth: number, outer: readonly Column[]): Rows {
    const { pick } = this.dice;
    if (depth <= 0 || this.dice.chance(15)) return this.table(outer);
    if (this.dice.chance(35)) {
      const kinds = ['person', pick(['person', 'sale', 'place'] as const), 'value'] as const;
      const [c0, c1, c2] = kinds;
      return this.named(`LATERAL ${this.select(depth - 1, outer, kinds)}`, { c0, c1, c2 });
    }
    const type = pick(['INNER', 'INNER', 'LEFT', 'LEFT', 'RIGHT', 'FULL', 'FULL']);
    const left = this.from(depth - 1, outer);
    const right = this.from(
      depth - 1,
      /INNER|LEFT/.test(type) && this.dice.chance(30) ? [...outer, ...left.columns] : outer,
    );
    const columns = [...left.columns, ...right.columns];
    const on = [
      this.dice.chance(type === 'INNER' ? 60 : 92) ? this.equality(left.columns, right.columns) : 'true',
      ...(this.dice.chance(25) ? [this.condition(depth - 1, columns, outer)] : []),
    ];
    return { sql: `(${left.sql} ${type} JOIN ${right.sql} ON ${on.join(' AND ')})`, columns };
  }

  /** A FROM list with its WHERE. */
  private filtered(depth: number, outer: readonly Column[]): Rows {
    const { sql, columns } = this.from(depth - this.dice.under(2), outer);
    const where = [
      outer.length > 0 && this.dice.chance(65) ? this.equality(columns, outer) : 'true',
      ...(this.dice.chance(55) ? [this.condition(depth, columns, outer)] : []),
    ];
    return { sql: `${sql} WHERE ${where.join(' AND ')}`, columns };
  }

  private select(depth: number, outer: readonly Column[], kinds: readonly Kind[]): string {
    const { pick } = this.dice;
    if (depth > 0 && this.dice.chance(22)) {
      const operator = pick(['UNION ALL', 'UNION ALL', 'UNION ALL', 'UNION', 'EXCEPT', 'INTERSECT', 'EXCEPT ALL']);
      return `(${this.select(depth - 1, outer, kinds)} ${operator} ${this.select(depth - 1, outer, kinds)})`;
    }
    const { sql, columns } = this.filtered(depth, outer);
    const valueOf = (kind: Kind): string => {
      const one = (): string => this.like(kind, this.dice.chance(90) ? columns : [...columns, ...outer]).sql;
      return this.dice.chance(85) ? one() : `coalesce(${one()}, ${one()})`;
    };
    const values = kinds.map(valueOf);
    const [keys, key, last] = [values.slice(0, -1), valueOf(pick(['person', 'person', 'sale'])), values.at(-1)!];
    const list = (...items: string[]): string => items.map((item, index) => `${item} AS c${index}`).join(', ');
    const plain = () => `${list(...values)} FROM ${sql}`;
    const own = pick(columns).sql;
    const shapes = [
      () => `DISTINCT ${plain()}`,
      () => `DISTINCT ON (${key}) ${plain()}`,
      () => `${plain()} LIMIT 1`,
      () => `${list(...keys, `count(${own})::int`)} FROM ${sql} GROUP BY ${keys.join(', ') || pick(['()', key])}`,
      () => `${list(...keys, `max(${own})`)} FROM ${sql} GROUP BY ${[...keys, key].join(', ')}`,
      () => `${list(...keys, `sum(${last}) OVER (PARTITION BY ${key})::int`)} FROM ${sql}`,
    ];
    return `(SELECT ${this.dice.chance(60) ? plain() : pick(shapes)()})`;
  }
}
