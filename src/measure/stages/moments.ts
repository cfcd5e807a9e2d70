import { location, type Inquiry } from '../../mechanisms/order-statistics.js';
import type { Tally } from '../../mechanisms/tally.js';
import { Lanes, type GivenBounds } from '../lanes.js';
import type { Input, Measurement } from '../model.js';
import type { Prober } from '../prober.js';
import { readMask } from '../probes/hash.js';
import { inputAt, scaleOf } from '../probes/inputs.js';
import { shownGroups, type Printer } from '../probes/probe.js';
import { readTotals, totalsSql } from '../probes/totals.js';
import { TallySink, talliesFor } from '../tally-sink.js';
import { CentredGroup, inputsOf, recipeFor, type Moment } from './moment-cells.js';
import { firstSearchProbe, readValues, searchBins } from './search.js';
import type { Shown, Slotted, Stage } from './stage.js';

export interface MomentOptions {
  readonly guarded: boolean;
  /** If not, an average is centred only where a spread needs it, or the mechanism finds it swamped. */
  readonly centreAverages: boolean;
  readonly bounds: GivenBounds;
}

/** A group's centre for each input that it needs one for. */
type Centres = Map<number, number>;

function locate(
  prober: Prober,
  input: Input,
  guarded: boolean,
  groups: readonly Shown[],
  onCentre: (shown: Shown, centre: number) => void,
): Promise<void> {
  if (!guarded) return readValues(prober, input, 'avg', groups, (shown, [least]) => onCentre(shown, least?.value ?? 0));
  const inquire = ({ group }: Shown): Inquiry<number> => location(group.judge('location'), scaleOf(input));
  return searchBins(prober, groups, { input, subject: 'avg', inquire, onAnswer: onCentre });
}

/**
 * The noise floor follows the size of the values, not their spread. So these aggregates first release a coarse
 * location, then measure deviations from it in a second pass. A broad average needs neither.
 */
export function momentStage(
  moments: readonly Slotted<Moment>[],
  measurement: Measurement,
  firstLanes: Lanes,
  { guarded, centreAverages, bounds }: MomentOptions,
): Stage {
  const always = new Set(moments.filter(({ kind }) => kind !== 'avg' || centreAverages).flatMap(inputsOf));
  const direct = moments
    .flatMap((moment) => (moment.kind === 'avg' && !always.has(moment.input) ? [moment] : []))
    .map(({ input, slot }) => ({
      input,
      slot,
      sum: firstLanes.add({ kind: 'sum', input }),
      count: firstLanes.add({ kind: 'count', input }),
    }));

  /** The second pass, for the aggregates whose inputs are all centred. */
  const secondPass = (centred: readonly number[]) => {
    const lanes = new Lanes(measurement, bounds);
    const recipes = moments
      .filter((moment) => inputsOf(moment).every((input) => centred.includes(input)))
      .map((moment) => ({ moment, recipe: recipeFor(moment, lanes) }));
    const printer =
      (groups: ReadonlyMap<Shown, Centres>): Printer =>
      (probe) => {
        const given = centred.map((input) => [...groups.values()].map((centres) => centres.get(input) ?? 0));
        const scope = shownGroups(probe, [...groups.keys()], given);
        return totalsSql(probe, scope, { lanes: lanes.all, centred, fewestUnits: 0, slices: 1 });
      };
    return { centred, lanes: lanes.all, recipes, printer };
  };
  const planned = secondPass([...always]);

  return {
    probes: [
      ...planned.centred.map((input) => firstSearchProbe(inputAt(measurement, input), 'avg', guarded)),
      ...(always.size > 0 ? [planned.printer(new Map())] : []),
    ],
    needs: { lanes: planned.lanes, searches: always.size },
    start() {
      const groups = new Map<Shown, Centres>();
      const swamped = new Set<number>();
      return {
        see(shown, tallies) {
          const centres: Centres = new Map(planned.centred.map((input) => [input, 0]));
          for (const { input, slot, sum, count } of direct) {
            const mean = shown.group.mean(tallies[sum]!, tallies[count]!);
            if (mean === 'swamped') {
              swamped.add(input);
              centres.set(input, 0);
            } else shown.cells[slot] = mean;
          }
          if (centres.size > 0) groups.set(shown, centres);
        },
        async finish(prober, mechanism) {
          const { centred, lanes, recipes, printer } = swamped.size > 0 ? secondPass([...always, ...swamped]) : planned;
          for (const input of centred) {
            const needing = [...groups.keys()].filter((shown) => groups.get(shown)?.has(input));
            const setCentre = (shown: Shown, centre: number): unknown => groups.get(shown)?.set(input, centre);
            await locate(prober, inputAt(measurement, input), guarded, needing, setCentre);
          }
          const sink = new TallySink(mechanism, lanes, (shown, tallies) => {
            const group = new CentredGroup(shown.group, tallies, groups.get(shown)!);
            for (const { moment, recipe } of recipes) {
              if (inputsOf(moment).every((input) => group.centres.has(input))) shown.cells[moment.slot] = recipe(group);
            }
          });
          await prober.readGroups([...groups.keys()], printer(groups), {
            empty: (): Tally[] => talliesFor(lanes),
            add: (tallies, row) => readTotals(row, 3, readMask(prober.options.masks, row, 1), row.float8(2), tallies),
            end: (shown, tallies) => sink.add(shown, tallies),
          });
          await sink.close(prober.pacer);
        },
      };
    },
  };
}
