import type { Allowance } from '../../mechanisms/cost.js';
import { PacStatement } from '../../mechanisms/pac/statement.js';
import { fewestUnits } from '../../mechanisms/pac/support.js';
import type { RandomSource } from '../../mechanisms/random.js';
import type { Settings } from '../../settings/model.js';
import { planMeasurement } from '../plan.js';
import type { Mode } from './mode.js';

export function pacMode(settings: Settings, allowance: Allowance, random: RandomSource): Mode {
  const support = settings.pac_clip_support;
  const statement = new PacStatement(
    { mi: settings.pac_mi, support, hardZero: !settings.pac_clip_scale },
    allowance,
    random,
  );
  return {
    cost: () => statement.cost(),
    withheld: () => statement.withheld,
    setUp(measurement) {
      const { unit, errorBars = true } = measurement;
      const disjointGroups = unit.oneGroupEach || unit.oneRowEach;
      return {
        probes: { measurement, masks: settings.pac_hash_repair ? 'hadamard' : 'raw', groupLimit: undefined },
        plan: planMeasurement(measurement, {
          guarded: support !== null,
          centreAverages: false,
          bounds: { sum: null, count: null },
        }),
        fewestUnits: support === null ? 0 : fewestUnits(support),
        publicKeys: undefined,
        preliminaries: [],
        start: () => Promise.resolve({ mechanism: statement.mechanism({ disjointGroups, errorBars }) }),
      };
    },
  };
}
