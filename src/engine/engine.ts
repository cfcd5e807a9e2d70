import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import type { Catalog } from '../catalog/model.js';
import type { Ledger, PaidAnswer } from '../ledger/ledger.js';
import type { Measurement } from '../measure/model.js';
import { checkProtectable, StatementRun, type RunOptions } from '../measure/statement-run.js';
import { DEFAULT_BUDGET } from '../mechanisms/currency.js';
import { addPrices, type Budget, type Price } from '../mechanisms/price.js';
import { compileOptions } from '../rewriter/compile.js';
import { checkTimeZone } from '../rewriter/guard/zones.js';
import { memoized } from '../rewriter/plan/traverse.js';
import { INTERVALS_MARK } from '../rewriter/results/intervals.js';
import type { Program } from '../rewriter/stages/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Field, Parameter } from '../sql/values.js';
import { feesFor } from '../timing/delay.js';
import type { Padding } from '../timing/padding.js';
import type { ServicePool } from '../wire/service-pool.js';
import { compileRequest } from './compile.js';
import { evaluateConstants } from './constants.js';
import { describeProgram, linesAsAnswer, settingsLine } from './explain.js';
import { fingerprintOf } from './fingerprint.js';
import { measurePadded, measureStages } from './measure.js';
import type { Answer, Execution, PreparedQuery, QueryEngine, QueryRequest } from './model.js';
import { describeOrigins, noticesFor, summarise } from './notices.js';
import { arraysOf, type Outcome, packOutcome, parametersFor, unpackOutcome, widthOf } from './released.js';
import { withoutRescans } from './rescans.js';
import { keyScopes, packKeys, unpackKeys } from './reuse/keys.js';
import { Names } from './reuse/labels.js';
import type { Served } from './reuse/match.js';
import { reconciled } from './reuse/reconcile.js';
import { labelsOf, Shelf, storedStages } from './reuse/shelf.js';
import { utilityReport } from './utility.js';

export interface EngineServices {
  readonly snapshots: Pick<ServicePool, 'withSnapshot'>;
  readonly padding: Padding;
  readonly ledger: Pick<Ledger, 'answer' | 'replayed' | 'storedFor' | 'readStored' | 'keysFor'>;
  /** The ledger's. */
  readonly pool: pg.Pool;
}

export function createEngine(given: EngineServices): QueryEngine {
  const services = { ...given, shelf: new Shelf(given.pool, given.ledger) };
  const programsOf = memoized<Catalog, LRUCache<string, Program>>(
    () => new LRUCache({ max: 500, maxSize: 1 << 20, sizeCalculation: (_, key) => key.length }),
  );
  return {
    prepare(request) {
      const { catalog, session, text, parameterTypes } = request;
      const options = compileOptions(session.settings);
      const key = JSON.stringify([options, catalog.rights.keyOf(session.role), session.schemas, parameterTypes, text]);
      const program = programsOf(catalog).get(key) ?? (request.compiler ?? compileRequest)(request);
      programsOf(catalog).set(key, program);
      return new PrivateQuery(program, request, services);
    },
  };
}

/** For the audit log. */
function withValues(text: string, parameters: readonly Parameter[]): string {
  const spelled = ({ format, value }: Parameter): string =>
    !value
      ? 'NULL'
      : format === 'text'
        ? JSON.stringify(value.toString('utf8', 0, 1000))
        : `binary ${value.toString('hex', 0, 500)}`;
  return [text, ...parameters.map((parameter, index) => `-- $${index + 1} = ${spelled(parameter)}`)].join('\n');
}

/** A count or average of no groups would pass for an answer, in a tool that hides notices. */
function nothingToSummarise(): Refusal {
  return new Refusal('every group of an inner GROUP BY was withheld, so there is nothing to aggregate', {
    sqlstate: SqlState.insufficientPrivilege,
    detail: 'Its groups are not known to belong to one individual each, and each has too few individuals to be shown.',
    hint: 'If each group is one visit, basket or the like, add the privacy key or link column to that GROUP BY.',
  });
}

function outcomeOf(served: readonly Served[]): Outcome {
  const rows = served.map((stage) => stage.rows);
  return { released: served.map(({ arrays }) => arrays), summary: summarise(rows, served) };
}

class PrivateQuery implements PreparedQuery {
  readonly parameterTypes: readonly number[];
  readonly shape: string;

  constructor(
    private readonly program: Program,
    private readonly request: QueryRequest,
    private readonly services: EngineServices & { readonly shelf: Shelf },
  ) {
    this.parameterTypes = program.parameterTypes.map(({ oid }) => oid);
    this.shape = program.shape;
    checkProtectable(request.session.settings, this.measurements);
  }

  async run(execution: Execution): Promise<Answer> {
    const { program, services } = this;
    const { stages, finish } = program;
    const { session, text } = this.request;
    if (stages.length === 0) return { finish: { sql: finish.sql, parameters: execution.parameters }, notices: [] };

    const constants = await this.constants(execution);
    const names = await Names.for(program, constants, session.locale, execution);
    const question = withValues(
      text.endsWith(INTERVALS_MARK) ? text.slice(0, -INTERVALS_MARK.length) : text,
      execution.parameters,
    );
    const served = await this.served(execution, constants, names);
    if (served) await services.ledger.replayed(session, question);
    const source = served?.map(({ store }) => store) ?? (await this.pay(question, execution, constants, names));
    const { released, summary } =
      'answer' in source ? unpackOutcome(source.answer, stages.map(widthOf)) : outcomeOf(served!);
    if (program.notes.some(({ isSummarised }, stage) => isSummarised && summary.hiddenShares[stage] === 1)) {
      throw nothingToSummarise();
    }
    const parameters = [...execution.parameters, ...parametersFor(finish.bindings, stages, constants, released)];
    const last = { sql: finish.sql, parameters };
    return {
      finish: program.cubes.finishesOnTables ? await withoutRescans(last, execution.client) : last,
      notices: noticesFor(summary, source, session.settings),
    };
  }

  /** From views and stored answers, if they can give every stage. */
  private async served(
    { client }: Execution,
    constants: readonly Field[],
    names: Names | undefined,
  ): Promise<Served[] | undefined> {
    const { program } = this;
    const { session, catalog } = this.request;
    const { settings } = session;
    const cubes = program.cubes.stages;
    if (!names || settings.privacy_answer_ttl === 0 || !cubes.every((cube) => cube !== undefined)) return undefined;
    return this.services.shelf.serve({ program, constants, names, settings, client }, session, catalog);
  }

  private async pay(
    question: string,
    execution: Execution,
    constants: readonly Field[],
    names: Names | undefined,
  ): Promise<PaidAnswer> {
    const { program, services } = this;
    const { stages } = program;
    const { session, catalog } = this.request;
    const fingerprint = fingerprintOf(program, constants, catalog.policyVersion);
    const withFee = (price: Price, rho: number): Price =>
      price.rho === 0 ? price : addPrices(price, { rho, delta: 0 });
    const ceiling = (budget: Budget): Price => {
      const most = this.start(budget).ceiling;
      return session.settings.privacy_timing ? withFee(most, Math.max(...feesFor(most.rho, budget))) : most;
    };
    const asked = { session, question, fingerprint, signal: execution.signal, ceiling };
    const scopes = keyScopes(program, names, catalog);
    const remembered = unpackKeys(program, await services.ledger.keysFor(session, scopes));
    return services.ledger.answer(asked, async (budget, signal) => {
      const run = this.start(budget, { remembered });
      const measured = await measurePadded(services.padding, { session, signal, budget }, stages, constants, run);
      const rows = reconciled(program, measured.rows, run.findings, names);
      const released = rows === measured.rows ? measured.released : await arraysOf(rows, stages);
      return {
        answer: packOutcome({ released, summary: summarise(rows, run.findings) }),
        price: withFee(run.price, measured.fee),
        labels: labelsOf(program, storedStages(program, names, run.findings), catalog, session.role),
        keys: packKeys(scopes, run.findings),
      };
    });
  }

  private async describe(execution: Execution): Promise<string[]> {
    const { program } = this;
    const { session } = this.request;
    const lines = describeProgram(program, this.start(DEFAULT_BUDGET), session);
    if (session.hasUncommittedWrites || program.stages.length === 0) return lines;
    const constants = await this.constants(execution);
    const names = await Names.for(program, constants, session.locale, execution);
    const served = await this.served(execution, constants, names);
    const asking = { program, constants, names, settings: session.settings, client: execution.client };
    const unused = await this.services.shelf.describeUnused(asking, session, this.request.catalog, served);
    if (!served) return [...unused, ...lines];
    return [
      ...unused,
      `Nothing is measured: ${describeOrigins(served.map(({ store }) => store))}. Afresh, it would be:`,
      ...lines,
    ];
  }

  async explain(execution: Execution, { utility }: { readonly utility: boolean }): Promise<Answer> {
    const { program, services } = this;
    const { session } = this.request;
    if (!utility) return linesAsAnswer(await this.describe(execution));
    if (!session.admin) {
      throw new Refusal('only an admin may run EXPLAIN (UTILITY)', {
        sqlstate: SqlState.insufficientPrivilege,
        detail: 'It compares the private answer with the exact one.',
        hint: 'Use pacsql.stderr, pacsql.low and pacsql.high to see how accurate an answer is.',
      });
    }
    const constants = await this.constants(execution);
    const report = await services.snapshots.withSnapshot(session, execution.signal, (runner) =>
      utilityReport(program, session.settings, async (settings, silent) => {
        const run = this.start(DEFAULT_BUDGET, { settings, silent });
        const { rows } = await measureStages(program.stages, constants, run, runner);
        return { rows, price: run.price };
      }),
    );
    return linesAsAnswer([...report, settingsLine(session)]);
  }

  private get measurements(): Measurement[] {
    return this.program.stages.map(({ measurement }) => measurement);
  }

  private start(budget: Budget, changes: Partial<RunOptions> = {}): StatementRun {
    const { settings, epsilonFromDba } = this.request.session;
    return new StatementRun({ settings, epsilonFromDba, budget, measurements: this.measurements, ...changes });
  }

  private async constants(execution: Execution): Promise<readonly Field[]> {
    checkTimeZone(this.request.session.locale.TimeZone ?? 'UTC');
    if (!this.request.session.hasUncommittedWrites) return evaluateConstants(this.program, execution);
    throw new Refusal('cannot run a private query in a transaction that has written', {
      sqlstate: SqlState.activeTransaction,
      detail:
        'Private rows are read on another connection, which would not see your changes and might wait on your locks.',
      hint: 'COMMIT or ROLLBACK first.',
    });
  }
}
