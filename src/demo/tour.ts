export interface TourStop {
  readonly about: string;
  readonly sql: string;
  readonly refused?: true;
}

/** Statements worth trying on the sample shop, as the analyst. */
export const TOUR: readonly TourStop[] = [
  {
    about: 'Aggregates come back noised.',
    sql: 'SELECT o_orderpriority, sum(o_totalprice) FROM orders GROUP BY 1 ORDER BY 1;',
  },
  { about: 'Rows about people do not come back.', sql: 'SELECT c_name FROM customer;', refused: true },
  {
    about: 'Joins work as usual.',
    sql: `SELECT p_category, round(sum(l_amount)) AS revenue
FROM order_lines JOIN products ON p_productkey = l_productkey GROUP BY 1 ORDER BY 2 DESC;`,
  },
  {
    about: 'Any aggregate can have error bars.',
    sql: `SELECT c_segment, count(*), pacsql.low(count(*)), pacsql.high(count(*))
FROM customer GROUP BY 1 ORDER BY 2 DESC;`,
  },
  {
    about: 'Small groups are withheld: Portree has too few customers to appear.',
    sql: `SELECT c_city, count(*) FROM customer WHERE c_region = 'Scotland' GROUP BY 1;`,
  },
  {
    about: 'The view sales was paid for once, and answers for orders at no cost.',
    sql: `SELECT date_trunc('month', o_orderdate), sum(o_totalprice) FROM orders
WHERE o_device = 'mobile' AND o_orderdate >= '2025-07-01' GROUP BY 1 ORDER BY 1;`,
  },
  {
    about: 'A private release was paid for once, so questions to it are free.',
    sql: `SELECT count(*) FROM audience WHERE c_country = 'DE' AND (c_age < 30 OR pacsql.under(c_landing_page, '/blog'));`,
  },
  { about: 'See what would run.', sql: 'EXPLAIN SELECT avg(l_amount) FROM order_lines;' },
  { about: 'See what you have spent.', sql: 'SHOW PRIVACY BUDGET;' },
];
