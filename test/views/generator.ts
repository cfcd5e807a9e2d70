import { type RandomSource } from '../../src/mechanisms/random.js';

/** In the first three zones the clocks change at midnight on one of these days. */
export const ZONES = ['America/St_Johns', 'America/Asuncion', 'America/Havana', 'UTC', 'Asia/Kathmandu', 'CET'];
const DAYS = ['2009-11-01', '2017-10-01', '2020-11-01', '2021-01-01'];

const oneOf = (...values: string[]) => `(ARRAY[${values.join()}])[1 + floor(random() * ${values.length})::int]`;

export const EVENTS = {
  setup: `
    SELECT setseed(0.25);
    CREATE TYPE tier AS ENUM ('free', 'paid');
    CREATE TABLE shops (id int PRIMARY KEY, city text);
    INSERT INTO shops VALUES (1, 'Oslo'), (2, 'Oslo'), (3, 'Lima'), (4, NULL);
    CREATE TABLE tags (shop int, tag text);
    INSERT INTO tags VALUES (1, 'old'), (1, 'big'), (2, 'big'), (9, 'old');
    CREATE TABLE people (id int PRIMARY KEY, region text COLLATE "C", tier tier);
    INSERT INTO people SELECT i, ${oneOf("'north'", "'North'", "'south'", 'NULL')}, ${oneOf("tier 'free'", "'paid'")}
    FROM generate_series(1, 40) i;
    CREATE TABLE events (id int PRIMARY KEY, person int NOT NULL REFERENCES people, shop int, kind varchar(9), n int,
      amount numeric(8, 2), price numeric, day date, at timestamptz, wall timestamp);
    INSERT INTO events
    SELECT i, 1 + i % 37, ${oneOf('1', '2', '3', '4', '9', 'NULL')}, ${oneOf("'a'", "'b'", "'B'", 'NULL')},
      ${oneOf('0', '1', '2', '3', 'NULL')}, ${oneOf('-4.5', '10', '0.25', '99.99', 'NULL')}, ${oneOf('1', '1.0', '2.50')},
      moment, moment AT TIME ZONE 'UTC', moment + ${oneOf("interval '0'", "'-4 hours'")}
    FROM (
      SELECT i, ${oneOf(...DAYS.map((day) => `timestamp '${day}'`))}
        + (floor(random() * 24) - 6) * ${oneOf("interval '30 minutes'", "'30 minutes'", "'1 day'", "'9 days'")} AS moment
      FROM generate_series(1, 300) i
    ) drawn;
    INSERT INTO events (id, person, kind, amount) VALUES (0, 1, 'a', 5);
    GRANT SELECT ON shops, tags TO pacsql_analyst;
    ANALYZE`,
  policy: `
    ALTER TABLE people ADD PRIVACY_KEY (id);
    ALTER TABLE people SET PU;
    ALTER TABLE events ADD PRIVACY_LINK (person) REFERENCES people (id)`,
};

const GRAINS = ['hour', 'day', 'week', 'month', 'quarter', 'year'];
const PEOPLE = ['JOIN people p ON p.id = e.person', 'LEFT JOIN people p ON e.person = p.id'];
const SHOPS = ['JOIN shops s ON s.id = e.shop', 'LEFT JOIN shops s ON e.shop = s.id'];
const AGGREGATES = [
  'count(*)',
  'count(n)',
  'sum(amount)',
  'avg(amount)',
  'count(amount)',
  'count(*) FILTER (WHERE n > 1)',
  'sum(amount) / nullif(count(*), 0)',
  'count(DISTINCT person)',
  'count(DISTINCT kind)',
  'max(n)',
];

export interface Spec {
  readonly time: string;
  readonly columns: readonly string[];
  readonly filters: readonly string[];
  readonly aggregates: readonly string[];
  readonly joins: readonly string[];
}

/** Draws a view, and then queries that are near enough for many to match it, and for many to just miss. */
export class Generator {
  constructor(private readonly random: RandomSource) {}

  pick<T>(items: readonly T[]): T {
    return items[this.random.uint32() % items.length]!;
  }

  chance(share: number) {
    return this.random.uint32() / 2 ** 32 < share;
  }

  private some<T>(items: readonly T[], share: number) {
    return items.filter(() => this.chance(share));
  }

  private period(time: string): string {
    const cut = `date_trunc('${this.pick(GRAINS)}', ${this.pick([time, time, `${time}::timestamp`, `${time}::date`])})`;
    return this.pick([cut, cut, `${cut}::date`, `${time}::date`, `date_trunc('${this.pick(GRAINS)}', ${cut})`]);
  }

  private ofTime(time: string) {
    const moment = this.pick([time, time, this.period(time)]);
    return this.pick([
      this.period(time),
      this.period(time),
      `extract(${this.pick(['year', 'month', 'quarter', 'week', 'isoyear', 'dow', 'day'])} FROM ${moment})`,
      `to_char(${moment}, '${this.pick(['YYYY', 'YYYY-MM', 'Mon YYYY', 'Mon', 'YYYY-"Q"Q', 'YYYY-MM-DD', 'HH24'])}')`,
      `(${this.timeFilter(time)})`,
    ]);
  }

  private timeFilter(time: string) {
    const day = () => this.pick([...DAYS, '2020-10-31', '2020-11-02', '2020-12-31', '2015-06-17']);
    const moment = () =>
      this.pick([
        `'${day()}'`,
        `date '${day()}'`,
        `timestamp '${day()} ${this.pick(['00:00', '00:30', '23:59:59', '23:59:59.999999'])}'`,
        `timestamptz '${day()} ${this.pick(['00:00', '00:00+00', '04:30+00'])}'`,
      ]);
    const value = this.pick([time, time, time, `${time}::date`, this.period(time)]);
    const start = `date '${this.pick(DAYS)}'`;
    const operator = this.pick(['<', '<=', '>', '>=', '>=', '<', '=']);
    return this.pick([
      `${value} ${operator} ${moment()}`,
      `${moment()} ${operator} ${value}`,
      `${value} BETWEEN ${moment()} AND ${moment()}`,
      `${value} IS NOT NULL`,
      `${value} >= ${start} AND ${value} < ${start} + interval '${this.pick(['1 day', '1 month', '2 months', '1 year'])}'`,
    ]);
  }

  private of(column: string) {
    const functions: Record<string, string[]> = {
      kind: ['lower(kind)', "coalesce(kind, 'a')"],
      n: ['n / 2', 'n IS NULL', 'n * 1.5'],
      price: ['price > 1', 'price::text'],
      shop: ['s.city', 'shop % 2'],
      'p.region': ['upper(p.region)', "p.region < 'm'"],
    };
    return this.pick([column, column, ...(functions[column] ?? [])]);
  }

  private filter(column: string) {
    const filters: Record<string, string[]> = {
      kind: [
        "kind = 'a'",
        "kind IN ('a', 'B')",
        "kind = ANY ('{a,b}')",
        "kind <> 'b' OR kind IS NULL",
        "kind LIKE 'b%'",
      ],
      n: ['n = 2', 'n >= 1', 'NOT n IN (0, 3)', 'n IS NULL'],
      price: ['price = 1', "price::text = '1.0'"],
      shop: ['shop = 1', "s.city = 'Oslo'", 's.id IS NULL', "shop IN (SELECT shop FROM tags WHERE tag = 'big')"],
      'p.region': ["p.region = 'north'", "p.region > 'm'"],
      'p.tier': ["p.tier = 'paid'"],
      's.city': ["s.city = 'Lima'", 's.city IS NULL'],
      person: ['EXISTS (SELECT FROM events o WHERE o.person = e.person AND o.n = 3 AND o.shop = 1)'],
    };
    return `(${this.pick(filters[column]!)})`;
  }

  private get anyColumn() {
    return this.pick(['kind', 'n', 'price', 'shop', 'p.region', 'p.tier', 's.city']);
  }

  private sql(keys: readonly string[], { filters, aggregates, joins }: Spec, grouping = '%') {
    const text = [...keys, ...filters].join();
    const needed = joins.filter((join) => text.includes(/ (\w) ON/.exec(join)![1] + '.') || this.chance(0.15));
    const where = filters.length > 0 ? ` WHERE ${filters.join(' AND ')}` : '';
    const groups =
      keys.length > 0 ? ` GROUP BY ${grouping.replace('%', keys.map((_, index) => index + 1).join())}` : '';
    const list = [...keys, ...aggregates].map((item, index) => `${item} AS c${index}`);
    return `SELECT ${list.join(', ') || 'count(*)'} FROM events e ${needed.join(' ')}${where}${groups}`;
  }

  view(): { sql: string; spec: Spec } {
    const time = this.pick(['day', 'at', 'at', 'wall']);
    const columns = [...new Set([this.anyColumn, this.anyColumn])];
    const filters = this.some([this.timeFilter(time), this.filter(this.anyColumn), this.filter('person')], 0.12);
    const spec = {
      time,
      columns,
      filters,
      aggregates: this.some(AGGREGATES, 0.7),
      joins: [PEOPLE, SHOPS].map((each) => this.pick(each)),
    };
    return { sql: this.sql([this.period(time), ...columns], spec), spec };
  }

  /** `isPlain` leaves out what works on several groups at once. */
  query(view: Spec, viewSql: string, isPlain: boolean): string {
    const { time } = view;
    const column = () => (this.chance(0.93) ? this.pick(view.columns) : this.anyColumn);
    const ownKeys = [/^SELECT (.*?) AS c0/.exec(viewSql)![1]!, ...view.columns];
    const keys = this.chance(isPlain ? 0.7 : 0.2)
      ? this.some(ownKeys, 0.9)
      : [...new Set(this.some([this.ofTime(time), this.of(column()), this.of(column())], 0.5))];
    const filters = [
      ...this.some(view.filters, 0.9),
      ...this.some([this.timeFilter(time), this.filter(column()), this.filter(column())], 0.3),
    ];
    const aggregates = this.some(this.chance(0.9) ? view.aggregates : AGGREGATES, 0.25);
    const joins = this.chance(0.85) ? view.joins : [PEOPLE, SHOPS].map((each) => this.pick(each));
    const spec = { ...view, filters, aggregates, joins };
    if (!isPlain && this.chance(0.1)) {
      const by = this.pick(['kind', 'n', 'shop'].filter((each) => view.columns.includes(each)).concat('kind'));
      const top = `(SELECT ${by} AS best FROM events GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 2)`;
      const [sql, test] = [this.sql(keys, spec), `${by} ${this.pick(['=', '>='])} best`];
      return this.chance(0.5)
        ? sql.replace('FROM events e', `FROM events e JOIN ${top} top ON ${test}`)
        : this.sql(keys, { ...spec, filters: [...filters, `${by} IN ${top}`] });
    }
    return this.sql(keys, spec, !isPlain && this.chance(0.1) ? 'ROLLUP (%)' : '%');
  }
}
