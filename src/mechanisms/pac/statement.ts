import { NO_COST, type Allowance, type Cost } from '../cost.js';
import type { Mechanism } from '../mechanism.js';
import type { RandomSource } from '../random.js';
import { Account } from './account.js';
import { payForSupport, type Context } from './context.js';
import { PacGroup } from './group.js';
import { QUERY_NATS } from './price.js';
import { SecretWorld } from './secret-world.js';
import { SupportTest } from './support.js';

export interface PacOptions {
  /** Nats for each cell; 0 for no noise. */
  readonly mi: number;
  /** Null turns the guards off. */
  readonly support: number | null;
  readonly hardZero: boolean;
}

/** PAC privacy for one statement: one secret world and one account, whatever the number of measurements. */
export class PacStatement {
  readonly #shared: Omit<Context, 'errorBars'>;
  #cells = 0;

  constructor({ mi, support, hardZero }: PacOptions, allowance: Allowance, random: RandomSource) {
    const noised = mi > 0;
    this.#shared = {
      mi,
      hardZero,
      random,
      world: noised ? new SecretWorld(mi, random) : undefined,
      support: support === null ? undefined : new SupportTest(support, noised ? random : undefined),
      account: new Account(allowance.nats, QUERY_NATS, random),
      countCell: () => this.#cells++,
    };
  }

  get withheld(): number {
    return this.#shared.account.withheld;
  }

  cost(): Cost {
    const { account, mi } = this.#shared;
    return { ...NO_COST, nats: account.spent, pacTotal: mi * this.#cells, cells: this.#cells };
  }

  /** With `disjointGroups`, no unit is in two groups, so only the dearest group is paid for. */
  mechanism({ disjointGroups, errorBars }: { disjointGroups: boolean; errorBars: boolean }): Mechanism {
    const common = { ...this.#shared, errorBars };
    const branch = common.account.branches();
    const nextContext = (): Context => (disjointGroups ? { ...common, account: branch() } : common);
    return {
      open: () => new PacGroup(nextContext(), false),
      select(units) {
        const context = nextContext();
        const shown = !context.support || payForSupport(context, units) !== undefined;
        return shown ? new PacGroup(context, true) : undefined;
      },
    };
  }
}
