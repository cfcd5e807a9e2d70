import { type Kind, Schema } from './schema.js';

export interface Field {
  name: string;
  /** A `home` points at a place. */
  kind: Kind | 'key' | 'home';
  /** For a key: the table whose rows it names. */
  of?: number;
}

/** Random expressions and aggregates over a list of fields. */
export class Expressions extends Schema {
  protected names = 0;

  protected field(kind: Field['kind'], of?: number): Field {
    return { name: `c${++this.names}`, kind, of };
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
        () => `(string_to_array(${e('int')} || ',7', ',')::int[])[1]`,
      ],
      numeric: [
        () => `${e('numeric')} ${this.pick(['+', '-', '*'])} ${e(this.pick(['numeric', 'int']))}`,
        () => `round(${e('numeric')} / 3, 1)`,
        () => `extract(month FROM ${e('date')})`,
        () => `floor(${e('numeric')})`,
        () => `to_number((${e('int')} % 1000)::text, '9999D9')`,
      ],
      text: [
        () => `${e('text')} || ${e('text')}`,
        () => `upper(${e('text')})`,
        () => `${e('int')}::text`,
        () => `left(${e('text')}, 1)`,
        () => `to_char(${e('date')}, 'Dy')`,
      ],
      date: [
        () => `${e('date')} + ${e('int')}::int % 50`,
        () => `date_trunc('month', ${e('date')})::date`,
        () => {
          const format = this.pick(['DD/MM/YYYY', 'YYYYMM', 'FMMonth DD, YYYY', 'DD-Mon-YY HH12:MI AM']);
          return `to_date(to_char(${e('date')}, '${format}'), '${format}')`;
        },
      ],
      bool: [
        () => `${e(any)} ${this.pick(['=', '<>', '<', '>=', 'IS DISTINCT FROM'])} ${e(any)}`,
        () => `${e('bool')} ${this.pick(['AND', 'OR'])} ${e('bool')}`,
        () => `NOT ${e('bool')}`,
        () => `${e(any)} IS NULL`,
        () => `${e('int')} IN (1, 2, ${e('int')})`,
        () => `${e('text')} LIKE 'a%'`,
        () => `${e('text')}::citext ${this.pick(['=', '<', 'LIKE'])} upper(${e('text')})::citext`,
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

  protected aggregate(fields: Field[], acrossUnits: boolean): [string, Field] {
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
    const ordered = this.expr('text', fields);
    if (!acrossUnits) options.push([`string_agg(${ordered}, ',' ORDER BY ${ordered}::text)${filter}`, 'text']);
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
          [`${this.pick(['bool_and', 'bool_or'])}(${this.expr('bool', fields)})${filter}::int`, 'int'],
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

  protected order(fields: Field[]) {
    return (this.wild ? [this.pick(fields)] : fields).map(({ name }) => name).join(', ');
  }
}
