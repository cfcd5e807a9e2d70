import { comment, paragraph } from './script.js';
import { MOST_UNITS_COUNTED } from './surveys.js';

/** The standard error of a pac count of n units is about this many times √n. */
const PAC_SPREAD = 8;
/** That of a dp_standard count at its default price is at most about this, whatever n is. */
const DP_ERROR = 20;
/** A breakdown by month or region. */
const GROUPS = 10;
/** From here on, pac is within a few percent on such a breakdown. */
const ENOUGH_FOR_PAC = 1_000_000;

function percent(share: number): string {
  return share >= 1 ? 'over 100%' : `${Number((100 * share).toPrecision(2))}%`;
}

/** Says which mode suits a unit table of this size. Nothing is said of one that is empty or could not be counted. */
export function modeAdvice(table: string, units: number | undefined): string[] {
  if (!units) return [];
  const group = units / GROUPS;
  const size = `${units >= MOST_UNITS_COUNTED ? 'at least ' : ''}${units.toLocaleString('en')}`;
  const errors =
    `${table} has ${size} unit${units === 1 ? '' : 's'}. A count of a tenth of them has a standard error of about ` +
    `${percent(PAC_SPREAD / Math.sqrt(group))} in pac, and ${percent(DP_ERROR / group)} in dp_standard.`;
  if (units >= ENOUGH_FOR_PAC) {
    return [paragraph(`Recommended mode: pac, the default. ${errors} Analysts can switch for small groups.`)];
  }
  return [
    paragraph(`Recommended mode: dp_standard. ${errors} To make it the analysts' default, uncomment:`),
    comment("ALTER ROLE pacsql_analyst SET privacy_mode = 'dp_standard';"),
  ];
}
