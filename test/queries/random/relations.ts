import { Expressions, type Field } from './expressions.js';
import { COLUMNS, type Kind } from './schema.js';

export interface Rows {
  sql: string;
  fields: Field[];
}

/** Where the rewriter settles a tie that Postgres leaves open, a comment gives plain SQL that settles it alike. */
export const plainOf = (sql: string) => sql.replace(/\w+\/\* plain: (.*?) \*\//g, '$1');

/** Random rows that are mostly per-unit, and sometimes mix units on purpose. */
export class Relations extends Expressions {
  protected from({ sql }: Rows) {
    return `(${sql}) r${++this.names}`;
  }

  protected table(index?: number): Rows {
    const table = this.tables[index ?? -1];
    if (!table) return this.columnsOf(this.chance(75) ? `${this.schema}.lookup` : this.recursion());
    const owner: [string, Field] =
      table.parent === undefined ? ['home', this.field('home')] : ['up', this.field('key', table.parent)];
    return this.columnsOf(table.name, ['id', this.field('key', index)], owner);
  }

  private columnsOf(source: string, ...more: [string, Field][]): Rows {
    const values = [...new Set(this.kinds)].map((kind): [string, Field] => [COLUMNS[kind], this.field(kind)]);
    const list = [...values, ...more].map(([column, { name }]) => `${column} AS ${name}`).join(', ');
    return { sql: `SELECT ${list} FROM ${source}`, fields: [...values, ...more].map(([, field]) => field) };
  }

  private recursion(): string {
    const rest = `x, s, b${this.wild ? ', f, i, j' : ''}`;
    const start = `SELECT 1 AS depth, n, d, ${rest} FROM ${this.schema}.lookup`;
    const step = `SELECT depth + 1, n + ${this.upTo(2)}, d + depth, ${rest} FROM walk WHERE depth < 3 AND n IS DISTINCT FROM 2`;
    return `(WITH RECURSIVE walk AS (${start} UNION ${this.pick(['', 'ALL'])} ${step}) SELECT *, '{1}'::float8[] AS a FROM walk) walked`;
  }

  protected key({ fields }: Rows) {
    const keys = fields.filter(({ kind }) => kind === 'key');
    return keys.length > 0 && this.chance(95) ? this.pick(keys) : this.pick(fields);
  }

  /** Other rows and a column of theirs that can be compared with `key`. */
  private partner(key: Field, depth: number): [Rows, Field] {
    const holders = this.tables.flatMap(({ parent }, index) => (index === key.of || parent === key.of ? [index] : []));
    const start = this.table(
      key.kind === 'key' ? this.pick(holders) : key.kind === 'home' ? 0 : this.upTo(this.tables.length),
    );
    for (const rows of [this.rows(depth, start), start]) {
      const alike = rows.fields.filter(({ kind }) => kind === key.kind);
      const matching = alike.filter(({ of }) => of === key.of);
      if (matching.length > 0) return [rows, this.pick(this.chance(95) ? matching : alike)];
    }
    throw new Error('a table always has a matching column');
  }

  /** Rows that are meant to be per-unit. */
  rows(depth: number, start = this.table(this.upTo(this.tables.length))): Rows {
    if (depth === 0) return start;
    const input = this.rows(this.upTo(depth), start);
    const { fields } = input;
    const from = this.from(input);
    const key = this.key(input);
    const everything = this.order(fields);
    const filtered = (condition: string): Rows => ({ sql: `SELECT * FROM ${from} WHERE ${condition}`, fields });
    const extended = (sql: string, field: Field): Rows => ({
      sql: `SELECT *, ${sql} AS ${field.name} FROM ${from}`,
      fields: [...fields, field],
    });
    const tested = (condition: string) =>
      this.chance(60) ? filtered(condition) : extended(condition, this.field('bool'));
    const partner = () => this.partner(key, this.upTo(depth));
    const kind = this.pick(this.kinds);
    const homes = fields.filter((field) => field.kind === 'home');
    const steps: (() => Rows)[] = [
      () => filtered(this.expr('bool', fields)),
      () => extended(this.expr(kind, fields), this.field(kind)),
      () => {
        const [other, match] = partner();
        const both = [...fields, ...other.fields];
        const type = this.pick(['', '', 'LEFT', 'LEFT', 'RIGHT', 'FULL']);
        const more = this.chance(30) ? ` ${this.chance(90) ? 'AND' : 'OR'} ${this.expr('bool', both)}` : '';
        const merged = this.field(key.kind, key.of);
        const list = `*, COALESCE(${key.name}, ${match.name}) AS ${merged.name}`;
        return {
          sql: `SELECT ${list} FROM ${from} ${type} JOIN ${this.from(other)} ON ${key.name} = ${match.name}${more}`,
          fields: [...both, merged],
        };
      },
      () => {
        const other = this.table();
        const on = `${this.expr(kind, fields, 0)} = ${this.expr(kind, other.fields, 0)}`;
        const type = this.pick(['', '', 'LEFT', 'LEFT', 'RIGHT']);
        return {
          sql: `SELECT * FROM ${from} ${type} JOIN ${this.from(other)} ON ${on}`,
          fields: [...fields, ...other.fields],
        };
      },
      () => {
        const [other, match] = partner();
        const where = `${key.name} = ${match.name} AND ${this.expr('bool', [...fields, ...other.fields])}`;
        return tested(`${this.pick(['', 'NOT'])} EXISTS (SELECT FROM ${this.from(other)} WHERE ${where})`);
      },
      () => {
        const [other, match] = partner();
        const known = this.chance(50) ? ` WHERE ${match.name} IS NOT NULL` : '';
        return tested(
          `${key.name} ${this.pick(['IN', 'IN', 'NOT IN'])} (SELECT ${match.name} FROM ${this.from(other)}${known})`,
        );
      },
      () => {
        const [other, match] = partner();
        const [sql, field] = this.aggregate(other.fields, false);
        return extended(`(SELECT ${sql} FROM ${this.from(other)} WHERE ${match.name} = ${key.name})`, field);
      },
      () => {
        const [other, match] = partner();
        const order = this.order(other.fields);
        const first = `SELECT * FROM ${this.from(other)} WHERE ${match.name} = ${key.name} ORDER BY ${order} LIMIT ${1 + this.upTo(2)}`;
        return {
          sql: `SELECT * FROM ${from} ${this.pick(['', 'LEFT'])} JOIN LATERAL (${first}) r${++this.names} ON true`,
          fields: [...fields, ...other.fields],
        };
      },
      () => {
        const keys = [...new Set([key, this.pick(fields), ...homes.slice(0, this.upTo(2))])];
        const outputs = [this.aggregate(fields, false), this.aggregate(fields, false)];
        const names = keys.map(({ name }) => name).join(', ');
        const list = outputs.map(([sql, { name }]) => `${sql} AS ${name}`).join(', ');
        return {
          sql: `SELECT ${names}, ${list} FROM ${from} GROUP BY ${names}`,
          fields: [...keys, ...outputs.map(([, field]) => field)],
        };
      },
      () => {
        const call = this.pick([
          'row_number()',
          'rank()',
          `sum(${this.expr('int', fields)})`,
          `lag(${this.expr('int', fields)})`,
        ]);
        return extended(`(${call} OVER (PARTITION BY ${key.name} ORDER BY ${everything}))::int`, this.field('int'));
      },
      () => ({ sql: `SELECT DISTINCT ON (${key.name}) * FROM ${from} ORDER BY ${key.name}, ${everything}`, fields }),
      () => {
        const [other, match] = partner();
        const result = [this.field(key.kind, key.of), this.field(kind)];
        const operator = this.pick(['UNION ALL', 'UNION ALL', 'UNION', 'INTERSECT', 'EXCEPT', 'EXCEPT ALL']);
        const left = `SELECT ${key.name} AS ${result[0]!.name}, ${this.expr(kind, fields)} AS ${result[1]!.name} FROM ${from}`;
        return {
          sql: `${left} ${operator} SELECT ${match.name}, ${this.expr(kind, other.fields)} FROM ${this.from(other)}`,
          fields: result,
        };
      },
      () =>
        this.chance(20)
          ? { sql: `SELECT * FROM ${from} ORDER BY ${everything} LIMIT 7`, fields }
          : { sql: `SELECT * FROM ${from} OFFSET 0`, fields },
    ];
    const window = () => {
      const summed = this.pick(['float', 'numeric', 'span'] as const);
      const [call, result] = this.pick<[string, Kind]>([
        [`${this.pick(['sum', 'avg', 'min', 'max'])}(${this.expr(summed, fields)})`, summed],
        [`${this.pick(['first_value', 'last_value', 'lag', 'lead'])}(${this.expr(kind, fields)})`, kind],
        ['ntile(2)', 'int'],
      ]);
      const frame = this.pick([
        '',
        '',
        'ROWS 1 PRECEDING',
        'GROUPS 1 PRECEDING',
        'RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING',
        'ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW',
      ]);
      const partition = this.chance(30) ? `${this.expr('bool', fields)}, ${key.name}` : key.name;
      return extended(`${call} OVER (PARTITION BY ${partition} ORDER BY ${everything} ${frame})`, this.field(result));
    };
    const series = (): Rows => {
      const field = this.field('int');
      const call = `generate_series(1, ${this.expr('int', fields, 1)}) r${++this.names}(${field.name})`;
      return { sql: `SELECT * FROM ${from}, ${call}`, fields: [...fields, field] };
    };
    // Nothing but the rewriter's own match of units keeps these apart.
    const byReference = (): Rows => {
      const [other, reference] = [this.table(this.upTo(this.tables.length)), this.field('key', key.of)];
      const referring = { ...other, sql: other.sql.replace(' FROM ', `, r AS ${reference.name} FROM `) };
      const on = `${reference.name} = ${key.name}`;
      if (this.chance(30)) return tested(`EXISTS (SELECT FROM ${this.from(referring)} WHERE ${on})`);
      const join = `${this.pick(['', 'LEFT', 'RIGHT', 'FULL'])} JOIN ${this.from(referring)} ON ${on}`;
      const both = [...fields, ...other.fields];
      return { sql: `SELECT ${both.map(({ name }) => name).join()} FROM ${from} ${join}`, fields: both };
    };
    const place = (): Rows => {
      const id = this.field('home');
      const places = this.columnsOf(`${this.schema}.place`, ['id', id]);
      // Any other number would read somebody else's place.
      const match = `${id.name} = ${this.chance(95) ? this.pick(homes).name : this.expr('int', fields, 0)}`;
      const lookup = `FROM ${this.from(places)} WHERE ${match}`;
      if (this.chance(20)) return extended(`(SELECT ${this.expr(kind, places.fields)} ${lookup})`, this.field(kind));
      if (this.chance(20)) return tested(`EXISTS (SELECT ${lookup} AND ${this.expr('bool', places.fields)})`);
      return {
        sql: `SELECT * FROM ${from} ${this.pick(['', 'LEFT'])} JOIN ${this.from(places)} ON ${match}`,
        fields: [...fields, ...places.fields.slice(0, -1)],
      };
    };
    const publicLookup = (): Rows => {
      const other = this.table();
      const [sql, field] = this.aggregate(other.fields, false);
      const match = `${this.expr('text', other.fields, 0)} = ${this.expr('text', fields, 0)}`;
      return extended(`(SELECT ${sql} FROM ${this.from(other)} WHERE ${match})`, field);
    };
    const released = () => this.withReleased(input, extended);
    steps.push(series, publicLookup, released, released, ...(homes.length > 0 ? [place, place, place] : []));
    if (this.wild) steps.push(window, window, window, byReference, byReference);
    return this.pick(steps)();
  }

  /** Adds a column that depends on every unit, through values that must be released first. */
  private withReleased(input: Rows, extended: (sql: string, field: Field) => Rows): Rows {
    const { fields } = input;
    const column = (...kinds: Kind[]) => this.expr(this.pick(kinds), fields, 1);
    const partition = this.chance(50) ? column('bool', 'text') : 'true::bool';
    const value = column('int', 'numeric', 'date');
    const order = `${value} ${this.pick(['', 'DESC'])} ${this.pick(['', 'NULLS FIRST', 'NULLS LAST'])}`;
    const over = `OVER (PARTITION BY ${partition} ORDER BY ${order})`;
    const other = this.table(this.upTo(this.tables.length));
    return this.pick([
      () => {
        const field = this.field('int');
        const tiled = `SELECT *, ntile(${1 + this.upTo(5)}) ${over} AS tile FROM ${this.from(input)}`;
        const tile = `tile/* plain: min(tile) OVER (PARTITION BY ${partition}, ${value}) */`;
        const list = `${fields.map(({ name }) => name).join()}, ${tile} AS ${field.name}`;
        return { sql: `SELECT ${list} FROM (${tiled}) tiled`, fields: [...fields, field] };
      },
      () => {
        const test = `${this.pick(['<', '<=', '=', '>=', '>'])} ${this.pick([0, 0.1, 0.25, 0.333, 0.5, 0.75, 1])}`;
        return extended(`${this.pick(['percent_rank', 'cume_dist'])}() ${over} ${test}`, this.field('bool'));
      },
      () => {
        const call = this.pick(['count(*)', `sum(${column('int')})`, `max(${column('int')})`]);
        return extended(`(${call} OVER (PARTITION BY ${partition}))::int`, this.field('int'));
      },
      () => {
        const values = `SELECT ${this.expr('text', other.fields, 1)} FROM ${this.from(other)}`;
        return extended(`${column('text')} IN (${values})`, this.field('bool'));
      },
    ])();
  }
}
