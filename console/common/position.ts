import type { ErrorBody } from '../../src/http/model.js';

/** Offsets in UTF-16 code units, as JavaScript strings and the editor count. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export interface Mistake {
  readonly text: string;
  readonly span: Span;
  readonly message: string;
}

const EXCERPT_RADIUS = 60;

/** The token at a Postgres error position, which counts characters from 1 in the text that begins at `start`. */
function spanAt(text: string, position: number, start = 0): Span {
  const from =
    start +
    Array.from(text.slice(start))
      .slice(0, position - 1)
      .join('').length;
  const token = /^(?:(?:"(?:[^"\n]|"")*"|[\p{L}\p{N}_$.])+|\S)/u.exec(text.slice(from));
  return { from, to: from + (token?.[0].length ?? 0) };
}

export function excerptAt(
  text: string,
  { from, to }: Span,
): { line: number; before: string; at: string; after: string } {
  const lines = text.slice(0, from).split('\n');
  const before = lines.at(-1) ?? '';
  const after = text.slice(to).split('\n')[0] ?? '';
  return {
    line: lines.length,
    before: before.length > EXCERPT_RADIUS ? `…${before.slice(-EXCERPT_RADIUS)}` : before,
    at: text.slice(from, to),
    after: after.length > EXCERPT_RADIUS ? `${after.slice(0, EXCERPT_RADIUS)}…` : after,
  };
}

/** Where an error lies in the editor's text, given the part of it that was run. */
export function mistakeOf(error: ErrorBody | undefined, text: string, ran: Span): Mistake | undefined {
  return error?.position ? { text, span: spanAt(text, error.position, ran.from), message: error.message } : undefined;
}
