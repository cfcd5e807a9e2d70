/** Turns bound conditions into gates, with SQL's three truth values. */
import { allOf, anyOf, not, type Gate } from '../../mechanisms/trees/gate.js';
import { firstArgument, form } from '../../rewriter/plan/build.js';
import type { Column, Expr } from '../../rewriter/plan/nodes.js';
import { columnsRead } from '../../rewriter/plan/traverse.js';
import type { Types } from '../../rewriter/plan/types.js';
import type { Condition, Operand } from '../answer/model.js';
import type { Operator } from '../domains/model.js';
import { invalid } from '../refusals.js';
import { isTreeCall } from './calls.js';

/** What each symbol means with the column on its left, and on its right. */
const OPERATORS: Readonly<Record<string, readonly (Operator | undefined)[]>> = {
  '=': ['=', '='],
  '<>': ['=', '='],
  '<': ['<', '>'],
  '<=': ['<=', '>='],
  '>': ['>', '<'],
  '>=': ['>=', '<='],
  '<<=': ['under'],
  '<@': ['under'],
  '<<': ['strictly under'],
  '>>=': [undefined, 'under'],
  '@>': [undefined, 'under'],
  '>>': [undefined, 'strictly under'],
};

const certain = (yes: Gate): ReturnType<Condition> => ({ yes, no: not(yes) });

function negated(part: Condition, negate = true): Condition {
  return (facts) => {
    const { yes, no } = part(facts);
    return negate ? { yes: no, no: yes } : { yes, no };
  };
}

export function joined(word: 'and' | 'or', parts: readonly Condition[]): Condition {
  const [forYes, forNo] = word === 'and' ? [allOf, anyOf] : [anyOf, allOf];
  return (facts) => {
    const truths = parts.map((part) => part(facts));
    return { yes: forYes(truths.map(({ yes }) => yes)), no: forNo(truths.map(({ no }) => no)) };
  };
}

/** Reads conditions on one release, and gathers the values that they need. */
export class Conditions {
  readonly operands: Operand[] = [];

  constructor(private readonly types: Types) {}

  /** Looks through the casts that Postgres makes unasked. */
  columnIn(expr: Expr | undefined): Column | undefined {
    if (expr?.kind !== 'cast') return expr?.kind === 'column' ? expr.column : undefined;
    const { type } = firstArgument(expr);
    const isImplicit = type.category === expr.type.category && this.types.cast(type, expr.type)?.context === 'i';
    return isImplicit && expr.typmod === -1 ? this.columnIn(firstArgument(expr)) : undefined;
  }

  operand(value: Expr, column?: Column, isArray = false): Operand {
    const array = isArray ? value : form('array', this.types.arrayOf(value.type) ?? value.type, [value]);
    return this.operands[this.operands.push({ array, column }) - 1]!;
  }

  /** `expr` reads no columns but the release's. What it cannot answer is refused once it is open, with what it can. */
  read(expr: Expr): Condition {
    return (
      this.known(expr) ??
      (({ release }) => {
        throw release.cannotAnswer('this condition', expr.location);
      })
    );
  }

  private known(expr: Expr): Condition | undefined {
    const [first, second, third] = expr.args;
    if (columnsRead(expr).length === 0) {
      const operand = this.operand(expr);
      return ({ values }) => ({ yes: values.get(operand)![0] === 'true', no: values.get(operand)![0] === 'false' });
    }
    if (expr.kind === 'form') return this.form(expr.form, expr.args);
    if (expr.kind === 'column') return this.compare(expr, expr, '=', { ...expr, kind: 'literal', text: 'true' });
    if (isTreeCall(expr, 'under') && (!third || third.kind === 'literal'))
      return this.compare(expr, first!, 'under', second!, { delimiter: third?.text });
    if (expr.kind !== 'call' || !expr.operator || !second) return undefined;
    const { name, quantifier } = expr.operator;
    if (quantifier && (quantifier === 'ALL') !== (name === '<>')) return undefined;
    const side = quantifier || this.columnIn(first) ? 0 : 1;
    const operator = OPERATORS[name]?.[side];
    const holds =
      operator && this.compare(expr, expr.args[side]!, operator, expr.args[1 - side]!, { isArray: !!quantifier });
    return holds && negated(holds, name === '<>');
  }

  private form(name: string, args: readonly Expr[]): Condition | undefined {
    if (name === 'and' || name === 'or')
      return joined(
        name,
        args.map((arg) => this.read(arg)),
      );
    const [subject, other] = args[1] && this.columnIn(args[1]) ? args.toReversed() : args;
    if (name === 'not') return negated(this.read(subject!));
    const column = this.columnIn(subject);
    const isNull: Condition = ({ release }) => certain(release.treeOf(column!.name).domain.isNull(column!.name));
    if (name === 'is distinct from') {
      const equal = this.compare(subject!, subject!, '=', other!);
      const bothNull = equal && joined('and', [isNull, this.read(form('is null', this.types.bool, [other!]))]);
      return bothNull && ((facts) => certain(not(anyOf([equal(facts).yes, bothNull(facts).yes]))));
    }
    const [, negation, truth] = /^is (not )?(null|true|false)$/.exec(name) ?? [];
    if (!truth) return undefined;
    if (column && truth === 'null') return negated(isNull, !!negation);
    if (subject!.type !== this.types.bool) return undefined;
    const part = this.read(subject!);
    const is: Condition = (facts) => {
      const { yes, no } = part(facts);
      return certain(truth === 'null' ? not(anyOf([yes, no])) : truth === 'true' ? yes : no);
    };
    return negated(is, !!negation);
  }

  private compare(
    { location }: Expr,
    subject: Expr,
    operator: Operator,
    value: Expr,
    { isArray, delimiter }: { readonly isArray?: boolean; readonly delimiter?: string | null } = {},
  ): Condition | undefined {
    const column = this.columnIn(subject);
    if (!column || columnsRead(value).length > 0) return undefined;
    const operand = this.operand(value, column, isArray);
    return ({ release, values }) => {
      const { name, domain } = release.treeOf(column.name);
      if (delimiter !== undefined && delimiter !== domain.delimiter)
        throw invalid(`tree "${name}" has another delimiter`, 'Leave out the third argument.', location);
      const all = values.get(operand)!;
      const yes = domain.condition(
        column.name,
        operator,
        all.filter((each) => each !== null),
      );
      if (yes === undefined) throw release.cannotAnswer(`this condition on "${column.name}"`, location);
      return { yes, no: all.length === 0 || (!all.includes(null) && not(anyOf([yes, domain.isNull(column.name)]))) };
    };
  }
}
