/** What a regular expression costs, in microseconds, from a reading of its text that errs on the dear side. */
export interface RegexCost {
  readonly compile: number;
  /** For each character that the automaton passes. */
  readonly step: number;
}

const MAX_BOUND = 255;
const TOKENS = /\\[^{]|\[\^|\[:[<>]:\]|\{[\d\s#][\d,]*\}?|\(\?:?|[^]/g;

/**
 * Atoms that match several characters make the automaton miss its cache. Compiling is cubic in the parts that can be
 * skipped, and exponential in the anchors that can meet. Groups are not matched up, since comments and other dialects
 * could hide their ends: a count after anything but a plain atom multiplies all that came before it.
 */
export function regexCost(pattern: string): RegexCost {
  const total = { atoms: 0, wide: 0, optional: 0, anchors: 0 };
  const hasGroups = pattern.includes('(');
  let previous = '';
  let worstAnchors = 0;
  for (const token of pattern.match(TOKENS) ?? []) {
    const repeats = repeatsIn(token);
    if (repeats && /^(\\[^)]|[\w\].-])$/.test(previous)) {
      total.atoms += repeats.most;
      if (/^(\\[dsw]|[\].])$/i.test(previous)) total.wide += repeats.most - 1;
    } else if (repeats) {
      for (const part of ['atoms', 'wide', 'optional', 'anchors'] as const) total[part] *= repeats.most;
    } else {
      total.atoms++;
    }
    total.optional += repeats ? repeats.most - repeats.least : Number(/^[?*]$/.test(token));
    if (/^[(|]/.test(previous) && /^[|)]$/.test(token)) total.optional++;
    if (/^(\\[dswDSW]|\[\^?|[.|])$/.test(token)) total.wide++;
    if (/^(\\[AZmMyY]|\[:.:\]|[$^])$/.test(token)) worstAnchors = Math.max(worstAnchors, ++total.anchors);
    if (token === '|' && !hasGroups) total.anchors = 0;
    previous = token;
  }
  const { atoms, wide, optional } = total;
  return {
    compile: 100 + atoms + optional ** 2 / 2 + optional ** 3 / 200 + 2 ** Math.max(worstAnchors, total.anchors) / 2,
    step: 0.008 + 0.01 * wide + 0.0001 * atoms,
  };
}

/** How many copies of its operand a quantifier makes. */
function repeatsIn(token: string): { readonly least: number; readonly most: number } | undefined {
  if (token === '+') return { least: 2, most: 2 };
  if (!/^\{[^]/.test(token)) return undefined;
  const [, least, most] = /^\{(\d+)(?:,(\d*))?\}$/.exec(token) ?? [];
  if (least === undefined) return { least: 0, most: MAX_BOUND };
  return { least: Number(least), most: Math.max(1, Number(least) + Number(most === ''), Number(most ?? 0)) };
}
