import { below, type RandomSource } from '../../../src/mechanisms/random.js';

/** A random linked schema. Units point at rows of `place`, which several may share, and `lookup` is public. */

export type Kind = 'int' | 'numeric' | 'text' | 'date' | 'bool' | 'float' | 'span' | 'list' | 'doc';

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
export const KINDS: Kind[] = ['int', 'numeric', 'text', 'date', 'bool'];
export const COLUMNS = {
  int: 'n',
  numeric: 'x',
  text: 's',
  date: 'd',
  bool: 'b',
  float: 'f',
  span: 'i',
  list: 'a',
  doc: 'j',
};

/** Values whose sums depend on their order, and that are equal without being the same. */
const WILD = {
  numeric: ['numeric', '1.0', '1.00', '1', '2.50', '2.5', '-0.001', 'NaN'],
  float: ['float8', '1e30', '-1e30', '1', '-1', '1.01', '0', '-0', '1e-30', '0.1', '3e15', 'NaN', '-Infinity'],
  span: ['interval', '1 day', '24 hours', '1 mon', '30 days', '1 day -1 hour', '23 hours', '0.1 second'],
  list: ['float8[]', '{1.01}', '{1}', '{1.02,0}', '{1.02,-0}', '{}', '{{1e30},{2}}', '[2:2]={1}'],
  doc: ['jsonb', '{"k": 1.0}', '{"k": 1.00}', '{"k": [[1], {"k": 2}]}', '[1]', '[1.0]', 'null'],
} as const;

export class Schema {
  readonly tables: Table[];
  readonly keyType: (typeof KEY_TYPES)[number];
  protected readonly kinds: Kind[];

  constructor(
    private readonly random: RandomSource,
    readonly schema: string,
    /** Adds wild values and leaves ties, so that plain Postgres no longer has one right answer. */
    protected readonly wild = false,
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
    const place = `${this.schema}.place`;
    const places = `CREATE TABLE ${place} (id int PRIMARY KEY, ${columns}); INSERT INTO ${place} SELECT g, ${values()} FROM generate_series(1, 7) g`;
    const statements = this.tables.map(({ name, parent }, index) => {
      const rows = `FROM generate_series(1, ${size(index)}) g`;
      if (parent === undefined)
        return `CREATE TABLE ${name} (id ${type} PRIMARY KEY, ${columns}, home int REFERENCES ${place});
          INSERT INTO ${name} SELECT ${from('g')}, ${values()}, ${orNull(`1 + ${draw(6)}`)} ${rows}`;
      const [enforced, required] = [this.chance(50), this.chance(50)];
      const link = from(`1 + ${draw(size(parent) + (enforced ? 0 : 2))}`);
      const constraints = `${required ? 'NOT NULL' : ''} ${enforced ? `REFERENCES ${this.tables[parent]!.name} (id) ON DELETE CASCADE` : ''}`;
      return `CREATE TABLE ${name} (id ${type} ${this.chance(70) ? 'PRIMARY KEY' : 'UNIQUE'}, up ${type} ${constraints}, ${columns});
        INSERT INTO ${name} SELECT ${from('g')}, ${required ? link : orNull(link)}, ${values()} ${rows}`;
    });
    const lookup = `CREATE TABLE ${this.schema}.lookup (${columns}); INSERT INTO ${this.schema}.lookup SELECT ${values()} FROM generate_series(1, 4) g`;
    return [
      'CREATE EXTENSION IF NOT EXISTS citext',
      `CREATE SCHEMA ${this.schema}`,
      places,
      ...statements,
      lookup,
    ].join(';\n');
  }

  policy() {
    return this.tables
      .map(({ name, parent }) =>
        parent === undefined
          ? `ALTER TABLE ${name} ADD PRIVACY_KEY (id); ALTER TABLE ${name} SET PU`
          : `ALTER TABLE ${name} ADD PRIVACY_LINK (up) REFERENCES ${this.tables[parent]!.name} (id)${this.chance(40) ? ' ON NULL OWN UNIT' : ''}`,
      )
      .concat(`ALTER TABLE ${this.schema}.place ADD PRIVACY_LINK (id) REFERENCES ${this.schema}.t0 (home)`)
      .join(';\n');
  }

  /** Takes a unit's rows out of every table, and with them the places that nobody else points at. */
  removals(unit: string): string[] {
    const owned = (index: number): string => {
      const { parent } = this.tables[index]!;
      return parent === undefined
        ? `id = ${unit}`
        : `up IN (SELECT id FROM ${this.tables[parent]!.name} WHERE ${owned(parent)})`;
    };
    return [
      ...this.tables.map(({ name }, index) => `DELETE FROM ${name} WHERE ${owned(index)}`).toReversed(),
      `DELETE FROM ${this.schema}.place p WHERE NOT EXISTS (SELECT FROM ${this.schema}.t0 WHERE home = p.id)`,
    ];
  }
}
