import type { Field } from './expressions.js';
import { Relations, type Rows } from './relations.js';
import { KINDS } from './schema.js';

/** Random queries over a random schema. */
export class Generator extends Relations {
  /** One aggregation across units, whose inputs show the last bit and the spelling of the newest fields. */
  totals(input: Rows): string {
    const shown: Record<Field['kind'], (name: string) => string> = {
      key: (name) => `count(${name})`,
      home: (name) => `sum(${name})`,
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
    const grouping = ['key', 'home', 'list', 'doc'].includes(key.kind) ? '' : ` GROUP BY ${key.name}`;
    return `SELECT ${fields.map(({ kind, name }) => shown[kind](name)).join(', ')} FROM ${this.from(input)}${grouping}`;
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
    const [call, from] = [outputs[0]![0], this.from(input)];
    const number = this.expr('int', fields, 0);
    const related = `FROM ${from} WHERE ${number} ${this.pick(['<', '>=', 'IS DISTINCT FROM'])} n OR ${value} = s`;
    const outerJoin = `${lookup} ${this.pick(['LEFT', 'FULL'])} JOIN ${from} ON ${value} = s`;
    const summary = `count(*), sum(n), avg(n), max(s)`;
    const inParts = [
      `SELECT n, s, (SELECT ${call} ${related}) FROM ${lookup}`,
      `SELECT n, s FROM ${lookup} WHERE ${this.pick(['', 'NOT'])} EXISTS (SELECT ${related})`,
      `SELECT b, ${number} + 0, ${summary}, avg(${number}) FROM ${outerJoin} GROUP BY 1, 2`,
      `SELECT s, ${summary} FROM (SELECT s, n FROM ${lookup} UNION ALL SELECT ${value}, ${number} FROM ${from}) u GROUP BY s`,
      `SELECT count(*) FROM (SELECT DISTINCT ${this.key(input).name}::text ${this.pick(['', `|| 'a'`, `|| ${value}`])} FROM ${from}) d`,
      `SELECT ARRAY[${value}, 'a,"'], ${call} FROM ${from} GROUP BY 1`,
    ];
    return this.pick([
      this.pick(overValues),
      this.pick(inParts),
      query,
      query,
      query,
      `SELECT *, max(${name}) OVER () FROM (${query}) q`,
      `WITH q AS (${query}) SELECT count(*), min(${name}) FROM q`,
    ]);
  }
}
