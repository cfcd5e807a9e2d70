import { LRUCache } from 'lru-cache';
import type { Catalog } from '../catalog/model.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Measurement } from '../measure/model.js';
import { startRun, type StatementRun, upfrontCost } from '../measure/statement-run.js';
import { type Allowance, type Cost, UNLIMITED, Withheld } from '../mechanisms/cost.js';
import { compile, compileOptions } from '../rewriter/compile.js';
import { memoized } from '../rewriter/plan/traverse.js';
import type { Program } from '../rewriter/stages/model.js';
import type { Settings } from '../settings/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Field, Parameter } from '../sql/values.js';
import type { ServicePool } from '../wire/service-pool.js';
import { evaluateConstants } from './constants.js';
import { describeProgram, linesAsAnswer, settingsLine } from './explain.js';
import { fingerprintOf } from './fingerprint.js';
import { measureStages } from './measure.js';
import type { Answer, Execution, PreparedQuery, QueryEngine, QueryRequest } from './model.js';
import { packOutcome, parametersFor, unpackOutcome } from './released.js';
import { utilityReport } from './utility.js';
import { bindRequestOf } from './vetting.js';

const NOISED = 'this result is noised, and small groups and cells are withheld';
const ALLOWANCE = 'since one query may spend only an eighth of the privacy budget';

/** The gravest comes first, and is the only one given. */
const WITHHELD = [
  [
    Withheld.theRest,
    `this result may be cut short, with its last groups or cells missing, ${ALLOWANCE}; ask for fewer`,
  ],
  [Withheld.errorBars, `some error bars were withheld, and narrow cells may have been, ${ALLOWANCE}`],
  [Withheld.narrowCells, `narrow cells may have been withheld, ${ALLOWANCE}`],
] as const;

export interface EngineServices {
  readonly snapshots: Pick<ServicePool, 'withSnapshot'>;
  readonly ledger: Pick<Ledger, 'answer'>;
}

export function createEngine(services: EngineServices): QueryEngine {
  const programsOf = memoized<Catalog, LRUCache<string, Program>>(
    () => new LRUCache({ max: 500, maxSize: 1 << 20, sizeCalculation: (_, key) => key.length }),
  );
  return {
    prepare(request) {
      const { catalog, session, text, parameterTypes } = request;
      const options = compileOptions(session.settings);
      const key = JSON.stringify([options, session.schemas, parameterTypes, text]);
      const program = programsOf(catalog).get(key) ?? compile(bindRequestOf(request), options);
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

class PrivateQuery implements PreparedQuery {
  readonly parameterTypes: readonly number[];
  readonly shape: string;
  private readonly upfront: Cost;

  constructor(
    private readonly program: Program,
    private readonly request: QueryRequest,
    private readonly services: EngineServices,
  ) {
    this.parameterTypes = program.parameterTypes.map(({ oid }) => oid);
    this.shape = program.shape;
    this.upfront = upfrontCost(request.session.settings, this.measurements);
  }

  async run(execution: Execution): Promise<Answer> {
    const { program, services, upfront } = this;
    const { stages, finish } = program;
    const { session, catalog, text } = this.request;
    if (stages.length === 0) return { finish: { sql: finish.sql, parameters: execution.parameters }, notices: [] };

    const constants = await this.constants(execution);
    const fingerprint = fingerprintOf(program, constants, execution.parameters, catalog.policyVersion);
    const paid = await services.ledger.answer(
      { session, question: withValues(text, execution.parameters), fingerprint, upfront },
      async (allowance, meter) => {
        const run = this.start(session.settings, allowance);
        meter(() => run.cost());
        const { released } = await services.snapshots.withSnapshot(session, execution.signal, (runner) =>
          measureStages(stages, constants, run, runner),
        );
        return { answer: packOutcome({ released, withheld: run.withheld }), cost: run.cost() };
      },
    );

    const { released, withheld } = unpackOutcome(paid.answer, stages);
    const parameters = [...execution.parameters, ...parametersFor(finish.bindings, stages, constants, released)];
    const notices = [
      session.settings.privacy_notice && NOISED,
      WITHHELD.find(([flag]) => withheld & flag)?.[1],
      paid.ageSeconds !== undefined &&
        `this is the answer stored ${Math.round(paid.ageSeconds)} s ago, at no further cost; SET privacy_answer_ttl = 0 to ask afresh`,
    ];
    return { finish: { sql: finish.sql, parameters }, notices: notices.filter((notice) => typeof notice === 'string') };
  }

  async explain(execution: Execution, { utility }: { readonly utility: boolean }): Promise<Answer> {
    const { program, services } = this;
    const { session } = this.request;
    if (!utility) return linesAsAnswer(describeProgram(program, this.start(session.settings, UNLIMITED), session));
    if (!session.admin) {
      throw new Refusal('only an admin may run EXPLAIN (UTILITY)', {
        sqlstate: SqlState.insufficientPrivilege,
        detail: 'It compares the private answer with the exact one.',
        hint: 'Use pacsql.stderr, pacsql.low and pacsql.high to see how accurate an answer is.',
      });
    }
    const constants = await this.constants(execution);
    const report = await services.snapshots.withSnapshot(session, execution.signal, (runner) =>
      utilityReport(program, session.settings, async (settings) => {
        const run = this.start(settings, UNLIMITED);
        const { rows } = await measureStages(program.stages, constants, run, runner);
        return { rows, cost: run.cost() };
      }),
    );
    return linesAsAnswer([...report, settingsLine(session)]);
  }

  private get measurements(): Measurement[] {
    return this.program.stages.map(({ measurement }) => measurement);
  }

  private start(settings: Settings, allowance: Allowance): StatementRun {
    return startRun({ settings, allowance, measurements: this.measurements });
  }

  private async constants(execution: Execution): Promise<readonly Field[]> {
    if (!this.request.session.hasUncommittedWrites) return evaluateConstants(this.program, execution);
    throw new Refusal('cannot run a private query in a transaction that has written', {
      sqlstate: SqlState.activeTransaction,
      detail:
        'Private rows are read on another connection, which would not see your changes and might wait on your locks.',
      hint: 'COMMIT or ROLLBACK first.',
    });
  }
}
