import type { Expr, Plan } from './plan/nodes.js';
import { isBuiltIn, isInteger } from './plan/types.js';

/** Recognises the probes that tools send to learn a table's columns: LIMIT 0, WHERE false, WHERE 1 <> 1. */
export function isPlainlyEmpty(plan: Plan): boolean {
  switch (plan.kind) {
    case 'sort':
      return (plan.limit?.kind === 'literal' && plan.limit.text === '0') || isPlainlyEmpty(plan.input);
    case 'filter':
      return plan.conjuncts.some(isNeverTrue) || isPlainlyEmpty(plan.input);
    case 'extend':
    case 'window':
      return isPlainlyEmpty(plan.input);
    default:
      return false;
  }
}

function isNeverTrue(condition: Expr): boolean {
  if (condition.kind === 'literal') return condition.text === 'false' || condition.text === null;
  if (condition.kind !== 'call' || !condition.operator || !isBuiltIn(condition.operator)) return false;
  const [a, b] = condition.args.map((arg) =>
    arg.kind === 'literal' && isInteger(arg.type) && /^\d{1,9}$/.test(arg.text ?? '') ? Number(arg.text) : undefined,
  );
  if (a === undefined || b === undefined) return false;
  return { '=': a !== b, '<>': a === b, '<': a >= b, '>': a <= b }[condition.operator.name] ?? false;
}
