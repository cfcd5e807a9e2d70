import type { AggregateGrant, Declaration } from '../catalog/model.js';
import { nameList } from '../catalog/names.js';
import { replaceQuoted } from '../sql/printed.js';

/** Every line gets its dashes, so a name with a line break in it cannot become a statement. */
export function comment(text: string): string {
  return text.replace(/^/gm, '-- ');
}

/** A statement for the DBA to uncomment. It is one line, whatever its names hold. */
export function optional(statement: string): string {
  const special = /[\\\p{Cc}\u2028\u2029]/gu;
  const escape = (character: string): string => `\\${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return comment(
    replaceQuoted(statement, (name) => (name.match(special) ? `U&${name.replace(special, escape)}` : name)),
  );
}

/** A comment whose lines are broken to fit an editor. */
export function paragraph(text: string): string {
  return comment(text.replace(/(.{1,110})(?: |$)/g, '$1\n').trimEnd());
}

/** Sections of lines, with a blank line between them. */
export function script(sections: readonly (readonly string[])[]): string {
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}

export function addLinkAction(
  columns: readonly string[],
  parent: string,
  references: readonly string[],
  nullsOwnUnit = false,
): string {
  const link = `ADD PRIVACY_LINK (${nameList(columns)}) REFERENCES ${parent} (${nameList(references)})`;
  return nullsOwnUnit ? `${link} ON NULL OWN UNIT` : link;
}

export function grantObject({ columns }: AggregateGrant, { lastName }: Declaration): string {
  return `AGGREGATE ${columns ? `(${nameList(columns)}) ` : ''}ON ${lastName}`;
}
