/** Why a store cannot answer a query. Each reason follows from the query, the store's labels and its released cells. */
import { nameList } from '../../catalog/names.js';
import type { Term } from '../../rewriter/cubes/model.js';

function columnsOf(term: Term): string {
  const terms = new Set([term]);
  for (const { place, args } of terms) if (place?.column === undefined) for (const arg of args) terms.add(arg);
  return nameList(new Set([...terms].flatMap(({ place }) => place?.column ?? []))) || 'other values';
}

const valueOf = (term: Term): string => `${term.place?.column ? '' : 'an expression of '}${columnsOf(term)}`;

function aggregateOf({ head, name, args, sql }: Term): string {
  if (head === 'ratio') return args.map(aggregateOf).join(' / ');
  if (head === 'filter') return `${aggregateOf(args[0]!)} with a FILTER on ${columnsOf(args[1]!)}`;
  return `${name}(${sql?.includes('(DISTINCT ') ? 'DISTINCT ' : ''}${args.map(valueOf).join(', ') || '*'})`;
}

/** In the order in which they are tested, so a later one is a nearer miss. */
const REASONS = {
  indescribable: () => 'a query of this form is always measured',
  unlabelled: () => 'its figures rest on other figures, or on an earlier policy or definition',
  source: () => 'it aggregates other rows: its tables, joins or subqueries differ',
  cell: (term: Term) => `it lacks ${aggregateOf(term)}`,
  storedFilter: () => 'it has a filter that the query lacks',
  filter: (term: Term) => `it lacks a key for the query's filter on ${columnsOf(term)}`,
  key: (term: Term) => `it lacks a key for the query's grouping by ${valueOf(term)}`,
  zone: () => 'its periods are those of another time zone',
  expired: () => 'it is past its max_age, and the query does not keep to closed periods',
  asBefore: () => 'it could not answer this question before',
  gone: () => 'it has just been refreshed or dropped',
  enumLabel: () => 'a label of an enum has changed since it was built',
  cutsPeriod: () => "the query's range cuts one of its periods",
  noGroup: () => 'it shows no group that passes the filters',
  hidden: () => 'the groups or cells that it withholds could change the answer',
  notAdditive: (term: Term) => `${aggregateOf(term)} cannot be added up from its groups`,
  error: (term: Term) => `its error in ${aggregateOf(term)} is over privacy_accuracy, and over a fresh answer's`,
} as const;

type Reason = keyof typeof REASONS;

export class Miss {
  /** `term` is the query's, for the reasons that name one. */
  constructor(
    private readonly reason: Reason,
    private readonly term?: Term,
  ) {}

  get nearness(): number {
    return Object.keys(REASONS).indexOf(this.reason);
  }

  describe(): string {
    return REASONS[this.reason](this.term!);
  }
}
