import { below, type RandomSource } from '../../src/mechanisms/random.js';

/** Random linked schemas, and random queries over them: mostly answerable, sometimes mixing units on purpose. */

type Kind = 'int' | 'numeric' | 'text' | 'date' | 'bool' | 'float' | 'span' | 'list' | 'doc';

interface Field {
  name: string;
  kind: Kind | 'key';
  /** For a key: the table whose rows it names. */
  of?: number;
}

interface Rows {
  sql: string;
  fields: Field[];
}

export interface Table {
  name: string;
  parent?: number;
}

const KEY_TYPES = [
  { type: 'int', from: (n: string) => n },
  { type: 'bigint', from: (n: string) => `(${n})::bigint << 32` },
  { type: 'text', from: (n: string) => `'k' || (${n})` },
  { type: 'uuid', from: (n: string) => `md5((${n})::text)::uuid` },
];
const KINDS: Kind[] = ['int', 'numeric', 'text', 'date', 'bool'];
const COLUMNS = { int: 'n', numeric: 'x', text: 's', date: 'd', bool: 'b', float: 'f', span: 'i', list: 'a', doc: 'j' };

/** Values whose sums depend on their order, and that are equal without being the same. */
const WILD = {
  numeric: ['numeric', '1.0', '1.00', '1', '2.50', '2.5', '-0.001', 'NaN'],
  float: ['float8', '1e30', '-1e30', '1', '-1', '1.01', '0', '-0', '1e-30', '0.1', '3e15', 'NaN', '-Infinity'],
  span: ['interval', '1 day', '24 hours', '1 mon', '30 days', '1 day -1 hour', '23 hours', '0.1 second'],
  list: ['float8[]', '{1.01}', '{1}', '{1.02,0}', '{1.02,-0}', '{}', '{{1e30},{2}}', '[2:2]={1}'],
  doc: ['jsonb', '{"k": 1.0}', '{"k": 1.00}', '{"k": [[1], {"k": 2}]}', '[1]', '[1.0]', 'null'],
} as const;

export class Generator {
  readonly tables: Table[];
  readonly keyType: (typeof KEY_TYPES)[number];
  private readonly kinds: Kind[];
  private names = 0;

  constructor(
    private readonly random: RandomSource,
    readonly schema: string,
    /** Adds wild values and leaves ties, so that plain Postgres no longer has one right answer. */
    private readonly wild = false,
  ) {
    this.kinds = wild ? [...KINDS, 'float', 'float', 'span', 'list', 'doc'] : KINDS;
    this.keyType = this.pick(KEY_TYPES);
    this.tables = Array.from({ length: 2 + this.upTo(3) }, (_, index) => ({
      name: `${schema}.t${index}`,
      parent: index === 0 ? undefined : this.upTo(index),
    }));
  }

  upTo(bound: number) {
    return below(bound, this.random);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.upTo(items.length)]!;
  }

  chance(percent: number) {
    return this.upTo(100) < percent;
  }

  setup() {
    const { type, from } = this.keyType;
    const scale = this.wild && this.chance(15) ? 20 : 1;
    const size = (index: number) => scale * (8 + (this.wild ? 12 : 6) * index);
    const draw = (bound: number) => `abs(hashint4(g + ${this.upTo(1e6)}) % ${bound})`;
    const orNull = (sql: string) => `CASE WHEN ${draw(8)} > 0 THEN ${sql} END`;
    const more = this.wild ? `, f float8, i interval, a float8[], j jsonb, r ${type}` : '';
    const columns = `n int, x numeric${this.wild ? '' : '(8, 2)'}, s text, d date, b boolean${more}`;
    const oneOf = ([type, ...texts]: readonly string[]) =>
      `(ARRAY['${texts.join("', '")}'])[1 + ${draw(texts.length)}]::${type}`;
    const values = () =>
      [
        `${draw(7)} - 2`,
        this.wild ? oneOf(WILD.numeric) : `${draw(2000)} / 100.0 - 5`,
        `chr(97 + ${draw(3)})`,
        `date '2024-01-01' + ${draw(90)}`,
        `${draw(2)} = 0`,
        ...(this.wild ? [WILD.float, WILD.span, WILD.list, WILD.doc].map(oneOf).concat(from(`1 + ${draw(12)}`)) : []),
      ]
        .map(orNull)
        .join();
    const statements = this.tables.map(({ name, parent }, index) => {
      const rows = `FROM generate_series(1, ${size(index)}) g`;
      if (parent === undefined)
        return `CREATE TABLE ${name} (id ${type} PRIMARY KEY, ${columns}); INSERT INTO ${name} SELECT ${from('g')}, ${values()} ${rows}`;
      const [enforced, required] = [this.chance(50), this.chance(50)];
      const link = from(`1 + ${draw(size(parent) + (enforced ? 0 : 2))}`);
      const constraints = `${required ? 'NOT NULL' : ''} ${enforced ? `REFERENCES ${this.tables[parent]!.name} (id) ON DELETE CASCADE` : ''}`;
      return `CREATE TABLE ${name} (id ${type} ${this.chance(70) ? 'PRIMARY KEY' : 'UNIQUE'}, up ${type} ${constraints}, ${columns});
        INSERT INTO ${name} SELECT ${from('g')}, ${required ? link : orNull(link)}, ${values()} ${rows}`;
    });
    const lookup = `CREATE TABLE ${this.schema}.lookup (${columns}); INSERT INTO ${this.schema}.lookup SELECT ${values()} FROM generate_series(1, 4) g`;
    return [`CREATE SCHEMA ${this.schema}`, ...statements, lookup].join(';\n');
  }

  policy() {
    return this.tables
      .map(({ name, parent }) =>
        parent === undefined
          ? `ALTER TABLE ${name} ADD PRIVACY_KEY (id); ALTER TABLE ${name} SET PU`
          : `ALTER TABLE ${name} ADD PRIVACY_LINK (up) REFERENCES ${this.tables[parent]!.name} (id)${this.chance(40) ? ' ON NULL OWN UNIT' : ''}`,
      )
      .join(';\n');
  }

  private field(kind: Field['kind'], of?: number): Field {
    return { name: `c${++this.names}`, kind, of };
  }

  private from({ sql }: Rows) {
    return `(${sql}) r${++this.names}`;
  }

  private table(index?: number): Rows {
    const columns: [string, Field][] = [...new Set(this.kinds)].map((kind) => [COLUMNS[kind], this.field(kind)]);
    const table = this.tables[index ?? -1];
    if (table) columns.push(['id', this.field('key', index)]);
    if (table?.parent !== undefined) columns.push(['up', this.field('key', table.parent)]);
    const list = columns.map(([column, { name }]) => `${column} AS ${name}`).join(', ');
    return {
      sql: `SELECT ${list} FROM ${table?.name ?? `${this.schema}.lookup`}`,
      fields: columns.map(([, field]) => field),
    };
  }

  expr(kind: Kind, fields: Field[], depth = 2): string {
    const e = (wanted: Kind) => this.expr(wanted, fields, depth - 1);
    if (depth === 0 || this.chance(35)) {
      const own = fields.filter((field) => field.kind === kind);
      if (own.length > 0 && this.chance(90)) return this.pick(own).name;
      return {
        int: `${this.upTo(4)}`,
        numeric: '1.25',
        text: `'b'::text`,
        date: `date '2024-02-10'`,
        bool: 'true',
        float: '1e15::float8',
        span: `interval '1 day'`,
        list: `'{1}'::float8[]`,
        doc: `'[1]'::jsonb`,
      }[kind];
    }
    const any = this.pick(this.kinds);
    const forms: Record<Kind, (() => string)[]> = {
      int: [
        () => `${e('int')} ${this.pick(['+', '-', '*'])} ${e('int')}`,
        () => `${e('int')} / NULLIF(${e('int')}, 0)`,
        () => `${e('int')} % 3`,
        () => `length(${e('text')})`,
        () => `${e('date')} - ${e('date')}`,
        () => `${e('numeric')}::int`,
        () => `abs(${e('int')})`,
      ],
      numeric: [
        () => `${e('numeric')} ${this.pick(['+', '-', '*'])} ${e(this.pick(['numeric', 'int']))}`,
        () => `round(${e('numeric')} / 3, 1)`,
        () => `extract(month FROM ${e('date')})`,
        () => `floor(${e('numeric')})`,
      ],
      text: [
        () => `${e('text')} || ${e('text')}`,
        () => `upper(${e('text')})`,
        () => `${e('int')}::text`,
        () => `left(${e('text')}, 1)`,
        () => `to_char(${e('date')}, 'Dy')`,
      ],
      date: [() => `${e('date')} + ${e('int')}::int % 50`, () => `date_trunc('month', ${e('date')})::date`],
      bool: [
        () => `${e(any)} ${this.pick(['=', '<>', '<', '>=', 'IS DISTINCT FROM'])} ${e(any)}`,
        () => `${e('bool')} ${this.pick(['AND', 'OR'])} ${e('bool')}`,
        () => `NOT ${e('bool')}`,
        () => `${e(any)} IS NULL`,
        () => `${e('int')} IN (1, 2, ${e('int')})`,
        () => `${e('text')} LIKE 'a%'`,
      ],
      float: [
        () => `${e('float')} ${this.pick(['+', '-', '*', '/'])} ${e('float')}`,
        () => `${e(this.pick(['int', 'numeric']))}::float8`,
        () => `(${e('list')})[${e('int')}]`,
        () => `date_part('day', ${e('span')})`,
      ],
      span: [() => `${e('span')} + ${e('span')}`, () => `${e('span')} * ${e('int')}`],
      list: [() => `ARRAY[${e('float')}]`, () => `(${e('list')})[1:1]`],
      doc: [() => `${e('doc')} -> 'k'`, () => `${e('doc')} -> 0`],
    };
    const shared = [
      () => `CASE WHEN ${e('bool')} THEN ${e(kind)} ELSE ${e(kind)} END`,
      () => `${this.pick(['COALESCE', 'GREATEST', 'NULLIF'])}(${e(kind)}, ${e(kind)})`,
    ];
    return `(${this.pick([...forms[kind], ...shared])()})`;
  }

  private key({ fields }: Rows) {
    const keys = fields.filter(({ kind }) => kind === 'key');
    return keys.length > 0 && this.chance(95) ? this.pick(keys) : this.pick(fields);
  }

  /** Other rows and a column of theirs that can be compared with `key`. */
  private partner(key: Field, depth: number): [Rows, Field] {
    const holders = this.tables.flatMap(({ parent }, index) => (index === key.of || parent === key.of ? [index] : []));
    const start = this.table(key.kind === 'key' ? this.pick(holders) : this.upTo(this.tables.length));
    for (const rows of [this.rows(depth, start), start]) {
      const alike = rows.fields.filter(({ kind }) => kind === key.kind);
      const matching = alike.filter(({ of }) => of === key.of);
      if (matching.length > 0) return [rows, this.pick(this.chance(95) ? matching : alike)];
    }
    throw new Error('a table always has a matching column');
  }

  private aggregate(fields: Field[], acrossUnits: boolean): [string, Field] {
    const filter = this.chance(20) ? ` FILTER (WHERE ${this.expr('bool', fields)})` : '';
    const kind = this.pick<Kind>(['int', 'numeric', 'date', ...(this.wild ? (['float', 'span'] as const) : [])]);
    const number = this.expr(this.pick(['int', 'numeric']), fields);
    const options: [string, Kind][] = [
      [`count(*)${filter}::int`, 'int'],
      [`count(${this.pick(fields).name})${filter}::int`, 'int'],
      [`count(DISTINCT ${this.pick(fields).name})${filter}::int`, 'int'],
      [`sum(${number})${filter}::numeric`, 'numeric'],
      [`${this.pick(['min', 'max'])}(${this.expr(kind, fields)})${filter}`, kind],
    ];
    if (this.wild && !acrossUnits) {
      const [x, y] = [this.expr('float', fields), this.expr('float', fields)];
      options.push(
        [`${this.pick(['sum', 'avg', 'stddev'])}(${x})${filter}`, 'float'],
        [`${this.pick(['corr', 'covar_pop', 'regr_slope'])}(${x}, ${y})${filter}`, 'float'],
        [`percentile_cont(0.4) WITHIN GROUP (ORDER BY ${x})${filter}`, 'float'],
        [`mode() WITHIN GROUP (ORDER BY ${this.expr(kind, fields)})${filter}`, kind],
        [`${this.pick(['sum', 'avg'])}(${this.expr('span', fields)})${filter}`, 'span'],
        [`avg(DISTINCT ${number})${filter}`, 'numeric'],
        [`array_agg(${x} ORDER BY ${this.order(fields)})${filter}`, 'list'],
        [`string_agg(${this.pick(['', 'DISTINCT'])} ${this.expr('text', fields)}, ',')${filter}`, 'text'],
      );
    }
    if (acrossUnits) {
      const text = this.expr('text', fields);
      options.push(
        [`${this.pick(['min', 'max'])}(${text})${filter}`, 'text'],
        this.pick<[string, Kind]>([
          [`sum(DISTINCT ${number})${filter}::numeric`, 'numeric'],
          [`string_agg(DISTINCT ${text}, ',')${filter}`, 'text'],
          [`mode() WITHIN GROUP (ORDER BY ${text})${filter}`, 'text'],
        ]),
      );
      options.push([`${this.pick(['avg', 'var_pop', 'stddev'])}(${number})${filter}`, 'numeric']);
      options.push([
        `percentile_${this.pick(['cont', 'disc'])}(0.4) WITHIN GROUP (ORDER BY ${number})${filter}::numeric`,
        'numeric',
      ]);
      options.push([`2.0 * sum(${number})${filter} / NULLIF(count(*), 0)`, 'numeric']);
    }
    const [sql, result] = this.pick(options);
    return [sql, this.field(result)];
  }

  private order(fields: Field[]) {
    return (this.wild ? [this.pick(fields)] : fields).map(({ name }) => name).join(', ');
  }

  /** One aggregation across units, whose inputs show the last bit and the spelling of the newest fields. */
  totals(input: Rows): string {
    const shown: Record<Field['kind'], (name: string) => string> = {
      key: (name) => `count(${name})`,
      int: (name) => `sum(${name})`,
      numeric: (name) => `sum(${name}), sum(length(${name}::text))`,
      text: (name) => `count(DISTINCT ${name})`,
      date: (name) => `max(${name})`,
      bool: (name) => `sum(${name}::int)`,
      float: (name) => `sum(${name}), sum(atan2(${name}, -1))`,
      span: (name) => `sum(${name}), sum(date_part('day', ${name}))`,
      list: (name) => `sum(${name}[1]), sum(array_lower(${name}, 1))`,
      doc: (name) => `count(DISTINCT ${name}::text)`,
    };
    const fields = [...input.fields.slice(-2), this.pick(input.fields), this.pick(input.fields)];
    const key = this.pick(input.fields);
    const grouping = ['key', 'list', 'doc'].includes(key.kind) ? '' : ` GROUP BY ${key.name}`;
    return `SELECT ${fields.map(({ kind, name }) => shown[kind](name)).join(', ')} FROM ${this.from(input)}${grouping}`;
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
        const keys = [...new Set([key, this.pick(fields)])];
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
      () => (this.chance(20) ? { sql: `SELECT * FROM ${from} ORDER BY ${everything} LIMIT 7`, fields } : input),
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
    if (this.wild) steps.push(window, window, window, series, byReference, byReference);
    return this.pick(steps)();
  }

  /** Aggregates across units, sometimes with released values used on the way and afterwards. */
  query(input: Rows): string {
    const { fields } = input;
    const keys = Array.from({ length: this.upTo(3) }, () => this.expr(this.pick(KINDS), fields, this.upTo(2))).filter(
      (key) => /c\d/.test(key),
    );
    const outputs = Array.from({ length: 1 + this.upTo(3) }, () => this.aggregate(fields, true));
    const list = [
      ...keys.map((key, index) => `${key} AS k${index}`),
      ...outputs.map(([sql, { name }]) => `${sql} AS ${name}`),
    ];
    const other = this.table(this.upTo(this.tables.length));
    const correlation = this.chance(50)
      ? ` WHERE ${this.expr('text', other.fields, 0)} = ${this.expr('text', fields, 0)}`
      : '';
    // The odd offset keeps a comparison from turning on the last bit of an average.
    const threshold = `(SELECT avg(${other.fields[1]!.name}) + 0.000137 FROM ${this.from(other)}${correlation})`;
    const where = this.chance(15) ? ` WHERE ${this.expr('numeric', fields)} > ${threshold}` : '';
    const groups =
      keys.length === 0
        ? ''
        : ` GROUP BY ${this.pick(['', '', '', 'ROLLUP', 'CUBE']).replace(/.+/, (word) => `${word} (`)}`;
    const grouping =
      keys.length === 0 ? '' : `${groups}${[...new Set(keys)].join(', ')}${groups.endsWith('(') ? ')' : ''}`;
    const having = this.chance(15) ? ' HAVING count(*) > 1' : '';
    const query = `SELECT ${list.join(', ')} FROM ${this.from(input)}${where}${grouping}${having}`;
    const { name } = outputs[0]![1];
    const value = this.expr('text', fields, 0);
    const lookup = `${this.schema}.lookup`;
    const overValues = [
      `SELECT n, s ${this.pick(['IN', 'NOT IN', '> ALL'])} (SELECT ${value} FROM ${this.from(input)}) FROM ${lookup}`,
      `SELECT n FROM ${lookup} WHERE NOT EXISTS (SELECT FROM ${this.from(input)} WHERE ${value} = s)`,
      `SELECT ${value} FROM ${this.from(input)} ${this.pick(['UNION', 'INTERSECT', 'EXCEPT'])} SELECT s FROM ${lookup}`,
      `SELECT b, count(*), count(DISTINCT s), sum(n), ${outputs[0]![0]} FROM ${lookup} LEFT JOIN ${this.from(input)} ON ${value} = s GROUP BY b`,
    ];
    return this.pick([
      this.pick(overValues),
      query,
      query,
      query,
      `SELECT *, max(${name}) OVER () FROM (${query}) q`,
      `WITH q AS (${query}) SELECT count(*), min(${name}) FROM q`,
    ]);
  }
}
