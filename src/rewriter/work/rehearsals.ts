/**
 * PostgreSQL works out a public subquery only if some private row needs it, and a model of its cost can be wrong. So it
 * is run once beforehand: its real time, and any error, then depend on no private row.
 */
import { ref } from '../plan/build.js';
import { flatten } from '../plan/join-block.js';
import type { Plan } from '../plan/nodes.js';
import {
  columnsOf,
  columnsRead,
  inputsOf,
  operatorsOf,
  outerColumns,
  ownExprs,
  partsOf,
  standsAlone,
  subplansOf,
} from '../plan/traverse.js';
import { numbered } from '../print/block.js';
import type { Dialect } from '../print/dialect.js';
import { Printer } from '../print/printer.js';
import { castSql } from '../print/spell.js';

const isPlain = (plan: Plan): boolean =>
  /^(scan|values|functions|measure)$/.test(plan.kind) && subplansOf(plan).length === 0;

/** Part of a block of joins may lack its conditions, so only whole subqueries, windows and a block's leaves are taken. */
function publicParts(plan: Plan): Plan[] {
  if (isPlain(plan)) return [];
  if (standsAlone(plan)) return [plan];
  const { leaves, operators } = flatten(plan);
  if (leaves[0] === plan) return [...inputsOf(plan), ...subplansOf(plan)].flatMap(publicParts);
  const windows = operators.filter((operator) => operator.kind === 'window' && standsAlone(operator));
  const within = new Set(windows.flatMap((window) => operatorsOf(window, 'closed').slice(1)));
  const parts = [...windows, ...leaves, ...operators.flatMap(subplansOf)];
  return parts.filter((part) => !within.has(part)).flatMap(publicParts);
}

/** `dialect` must have printed the plan already. */
export function rehearsalsOf(measured: Plan, dialect: Dialect): string[] {
  const exprs = operatorsOf(measured, 'closed').flatMap((plan) => (plan.kind === 'measure' ? [] : ownExprs(plan)));
  const subqueries = exprs.flatMap(partsOf).filter((part) => part.kind === 'subquery');
  const outputs = subqueries.flatMap((subquery) => subquery.outputs);
  const lookedUp = subqueries.filter(({ comparison }) => /^(=|<>)$/.test(comparison?.operator?.name ?? ''));
  const read = new Set([...exprs.flatMap(columnsRead), ...outputs]);
  return publicParts(measured).map((plan) => {
    const keys = lookedUp.find((each) => each.plan === plan && outerColumns(plan, each.outputs).length === 0)?.outputs;
    const values = (keys ?? [...columnsOf(plan)].filter((column) => read.has(column))).map((column) => ref(column));
    const rows = new Printer(dialect).select(plan, values, (row) => numbered(values.map((value) => row.value(value))));
    // The rows of an IN are hashed too, which takes quadratic time if they were made to share a hash.
    if (keys) return `SELECT (${keys.map((key) => `(SELECT ${castSql('NULL', key)})`).join(', ')}) IN (${rows})`;
    return `SELECT ${['count(*)', ...values.map((_, index) => `count(c${index + 1})`)].join(', ')} FROM (${rows}) rehearsed`;
  });
}
