/** Every line gets its dashes, so a name with a line break in it cannot become a statement. */
export function comment(text: string): string {
  return text.replace(/^/gm, '-- ');
}

/** Sections of lines, with a blank line between them. */
export function script(sections: readonly (readonly string[])[]): string {
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}
