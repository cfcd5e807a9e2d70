/** Replaces the bytes from `start` up to `end`, counted as the parser counts them. */
export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Applies edits that do not overlap. Insertions at one place keep their order, ahead of a replacement there. */
export function splice(text: string, edits: readonly Edit[]): string {
  if (edits.length === 0) return text;
  const bytes = Buffer.from(text);
  let result = '';
  let done = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < done) throw new RangeError(`edits overlap at byte ${edit.start}`);
    result += bytes.toString('utf8', done, edit.start) + edit.text;
    done = edit.end;
  }
  return result + bytes.toString('utf8', done);
}

export function sliceBytes(text: string, start: number, end?: number): string {
  return Buffer.from(text).toString('utf8', start, end);
}

/** The position of an ErrorResponse, which counts characters from 1, for a parser's byte offset. */
export function characterPosition(text: string, byteOffset: number): number {
  const before = sliceBytes(text, 0, byteOffset);
  return before.replace(/[\uDC00-\uDFFF]/g, '').length + 1;
}

/** The byte offset of the character at `index`, counted from 0. */
export function byteOffset(text: string, index: number): number {
  return Buffer.byteLength(Array.from(text).slice(0, index).join(''));
}
