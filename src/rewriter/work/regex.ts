import { Colours } from './colours.js';

/** What a regular expression costs, in microseconds. */
export interface RegexCost {
  readonly compile: number;
  /** For each character that the automaton passes. */
  readonly step: number;
  /** Postgres builds the automaton anew for each match, one state at a time, as the text needs it. */
  readonly forAState: number;
  readonly states: number;
  readonly atoms: number;
  readonly captures: number;
  /** Places at which a match is cut to find its captures. Postgres tries each character for each. */
  readonly cuts: number;
  /** For each character passed in doing so. Few wide atoms make few states, which all stay in the cache. */
  readonly cutStep: number;
  /** It has a capture that Postgres finds by backtracking, in exponential time. */
  readonly backtracks: boolean;
}

const FREE: RegexCost = {
  compile: 0,
  step: 0,
  forAState: 0,
  states: 0,
  atoms: 0,
  captures: 0,
  cuts: 0,
  cutStep: 0,
  backtracks: false,
};
const TOO_DEAR: RegexCost = { ...FREE, compile: Infinity };

/** What a pattern is made of, with every counted repeat written out. */
interface Parts {
  readonly atoms: number;
  /** Atoms that match several characters, which make the automaton miss its cache. */
  readonly wide: number;
  /** Parts that can be skipped. Compiling is cubic in them. */
  readonly optional: number;
  /** Choices of path. The arcs that end each can be copied to every part that can be skipped. */
  readonly forks: number;
  /** Anchors that can meet. Compiling is exponential in them. */
  readonly anchors: number;
  /** Characters in ranges, each of which is visited where case is ignored. */
  readonly ranged: number;
}

const NONE: Parts = { atoms: 0, wide: 0, optional: 0, forks: 0, anchors: 0, ranged: 0 };
const MOST: Parts = { atoms: 1000, wide: 1000, optional: 100, forks: Infinity, anchors: 8, ranged: 100_000 };
const NAMES = Object.keys(NONE) as (keyof Parts)[];

const OPTIONS = /^\(\?[cimnpstw]+\)/;
const ANCHOR = /^(?:[$^]|\\[AZmMyY]|\[\[:[<>]:\]\])/;
const CLASS = /^\\[dswDSW]/;
const CHARACTER = /^(?:\\x[\da-fA-F]{1,2}(?![\da-fA-F])|\\u[\da-fA-F]{4}|\\[fnrtv]|\\[^\p{L}\p{N}]|[^\\])/u;
const QUANTIFIER = /^(?:[*+?]|\{(\d{1,3})(,(\d{0,3}))?\})\??/;

const combine = (value: (name: keyof Parts) => number): Parts =>
  Object.fromEntries(NAMES.map((name) => [name, value(name)])) as Record<keyof Parts, number>;

/** Only the syntax that this reader knows is allowed, and only up to sizes at which Postgres compiles it quickly. */
export function regexCost(pattern: string): RegexCost {
  const reader = new Reader(pattern.replace(OPTIONS, ''));
  const parts = reader.alternatives();
  if (!reader.isDone || NAMES.some((name) => parts[name] > MOST[name])) return TOO_DEAR;
  const { atoms, wide, optional, forks, anchors, ranged } = parts;
  // A wide atom has an arc for each character that the pattern tells apart.
  const arcs = 1 + (wide > 0 ? new Set(pattern).size / 4 : 0);
  // Outside the C locale it has one for each further colour too, and the edge of a word has one for each pair.
  const { colours, hasEdges } = reader;
  const coloured = wide > 0 ? (colours.cells - 1) * (2 * wide + (forks * optional) / 2) : 0;
  const edges = hasEdges ? colours.cells ** 2 * (1 + optional + (forks * optional) / 20) : 0;
  const building = arcs * (atoms + optional ** 2 / 2 + optional ** 3 / 200) + coloured + edges;
  // Each part that can be skipped has an arc to all those after it, and in both cases.
  const skips = (arcs + 1) * optional ** 2;
  const { captures, groups, lazy, varying, backtracks } = reader;
  // Each side of a group, or of a repeat that prefers the shorter match, can get an automaton of its own.
  const pieces = captures + lazy > 0 ? 2 * (groups + lazy) : 0;
  return {
    compile: 100 + colours.cost + 50 * anchors + 0.2 * ranged + building * (1 + 2 ** anchors / 8) * (1 + pieces / 4),
    step: 0.008 + 0.01 * wide + 0.0001 * (atoms + skips) + 0.0002 * coloured,
    forAState: 0.05 + 0.004 * atoms + 0.002 * skips + 0.0005 * coloured,
    states: (atoms + 2) * 2 ** Math.min(wide + optional, 30),
    atoms,
    captures,
    cuts: captures > 0 ? Math.min(pieces, varying * groups) : 0,
    cutStep: 0.005 + 0.01 * Math.max(0, wide - 5) + 0.00002 * skips,
    backtracks,
  };
}

/** For patterns that are tried in turn. */
export const together = (costs: readonly RegexCost[]): RegexCost =>
  costs.reduce(
    (a, b) => ({
      compile: a.compile + b.compile,
      step: a.step + b.step,
      forAState: a.forAState + b.forAState,
      states: Math.max(a.states, b.states),
      atoms: Math.max(a.atoms, b.atoms),
      captures: Math.max(a.captures, b.captures),
      cuts: a.cuts + b.cuts,
      cutStep: Math.max(a.cutStep, b.cutStep),
      backtracks: a.backtracks || b.backtracks,
    }),
    FREE,
  );

class Reader {
  captures = 0;
  groups = 0;
  lazy = 0;
  /** Repeats and alternatives, through which a part can match texts of several lengths. */
  varying = 0;
  backtracks = false;
  hasEdges = false;
  readonly colours = new Colours();
  private isKnown = true;

  constructor(private rest: string) {}

  get isDone(): boolean {
    return this.isKnown && this.rest === '';
  }

  alternatives(): Parts {
    let all = this.branch();
    while (this.take(/^\|/)) {
      const [before, next] = [all, this.branch()];
      all = combine((name) => (name === 'anchors' ? Math.max(before[name], next[name]) : before[name] + next[name]));
      all = { ...all, wide: all.wide + 1, forks: all.forks + 1 };
      this.varying++;
    }
    return all;
  }

  private branch(): Parts {
    let all = NONE;
    while (this.isKnown && /^[^|)]/.test(this.rest)) {
      const [before, next] = [all, this.repeated()];
      all = combine((name) => before[name] + next[name]);
    }
    return all.atoms === 0 ? { ...all, optional: all.optional + 1 } : all;
  }

  private repeated(): Parts {
    const capturesBefore = this.captures;
    const atom = this.atom();
    const [symbol, low, comma, high] = this.take(QUANTIFIER) ?? [];
    if (!symbol) return atom;
    if (atom.anchors > 0 && !symbol.startsWith('?')) return this.unknown();
    const least = low === undefined ? Number(symbol.startsWith('+')) : Number(low);
    const most = high ? Number(high) : low !== undefined && !comma ? least : least + 1;
    const isEndless = /^[*+]/.test(symbol) || (comma !== undefined && !high);
    // Postgres rewrites x+ as x*x, with the captures in the last x alone. It cannot where there may be no x at all.
    if (this.captures > capturesBefore && least === 0 && (isEndless || most > 1)) this.backtracks = true;
    this.varying += Number(most > least);
    this.lazy += Number(symbol.length > 1 && symbol.endsWith('?'));
    const copies = combine((name) => atom[name] * Math.max(1, most));
    const spare = Math.max(0, most - least);
    return { ...copies, optional: copies.optional + spare, forks: copies.forks + Math.sign(spare) };
  }

  private atom(): Parts {
    const [anchor] = this.take(ANCHOR) ?? [];
    if (anchor && /[mMyY<>]/.test(anchor)) {
      this.hasEdges = true;
      this.colours.addClass('\\w');
    }
    if (anchor) return { ...NONE, anchors: 1 };
    if (this.takeClass(CLASS) || this.take(/^\./)) return { ...NONE, atoms: 1, wide: 1 };
    if (this.take(/^\[\^?/)) return this.bracket();
    const [opening] = this.take(/^\((?:\?:)?/) ?? [];
    if (opening) {
      this.groups++;
      this.captures += Number(opening === '(');
      const group = this.alternatives();
      // Any of its branches can meet the anchors around it.
      const parts = { ...group, atoms: group.atoms + 1, anchors: group.anchors > 0 ? group.anchors + 1 : 0 };
      return this.take(/^\)/) ? parts : this.unknown();
    }
    if (/^(?:[*+?]|\{\d)/.test(this.rest)) return this.unknown();
    const code = this.character();
    this.colours.addRange(code, code);
    return { ...NONE, atoms: 1 };
  }

  private bracket(): Parts {
    let ranged = 0;
    do {
      if (this.takeClass(CLASS) || this.takeClass(/^\[:[a-z]+:\]/)) continue;
      const from = this.character();
      const to = this.take(/^-(?!\])/) ? this.character() : from;
      ranged += Math.abs(to - from);
      this.colours.addRange(from, to);
    } while (this.isKnown && !this.take(/^\]/));
    return { ...NONE, atoms: 1, wide: 1, ranged };
  }

  /** Its code, or one near enough. */
  private character(): number {
    const [text] = (/^\[[.=:]/.test(this.rest) ? undefined : this.take(CHARACTER)) ?? [];
    if (text === undefined) return this.unknown().atoms;
    if (/^\\[xu]/.test(text)) return parseInt(text.slice(2), 16);
    return text.codePointAt(Number(text.startsWith('\\'))) ?? 0;
  }

  private takeClass(syntax: RegExp): boolean {
    const [name] = this.take(syntax) ?? [];
    if (name) this.colours.addClass(name);
    return name !== undefined;
  }

  private take(syntax: RegExp): RegExpExecArray | undefined {
    const match = syntax.exec(this.rest) ?? undefined;
    this.rest = this.rest.slice(match?.[0].length ?? 0);
    return match;
  }

  private unknown(): Parts {
    this.isKnown = false;
    return NONE;
  }
}
