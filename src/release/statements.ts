import { policyChange, type Translation, type TranslationContext } from '../ddl/translation.js';
import type { QualifiedName, TokenCursor } from '../sql/cursor.js';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { cursorIfOurs } from './grammar.js';

function nameLiteral({ schema, name }: QualifiedName): string {
  return quoteLiteral(schema === undefined ? quoteName(name) : `${quoteName(schema)}.${quoteName(name)}`);
}

function shown(cursor: TokenCursor): string {
  if (cursor.accept('releases')) return '* FROM pacsql.releases()';
  if (cursor.accept('spending')) return '* FROM pacsql.release_spendings()';
  cursor.expect('release');
  const release = `${nameLiteral(cursor.qualifiedName())}::pg_catalog.regclass`;
  if (cursor.accept('json')) return `pacsql.release_document(${release}) AS release`;
  return `* FROM pacsql.${cursor.accept('cover') ? 'release_cover' : 'release_trees'}(${release})`;
}

/** Restates SHOW PRIVATE ... and DROP PRIVATE RELEASE as SQL, or gives undefined for any other statement. */
export function translateReleaseStatement(text: string, { role }: TranslationContext): Translation | undefined {
  const cursor = cursorIfOurs(text);
  if (cursor?.at('show private') && cursor.atName(2)) {
    cursor.expect('show private');
    cursor.usage = 'SHOW PRIVATE RELEASES | RELEASE name [COVER | JSON] | SPENDING';
    const statements = [`SELECT ${shown(cursor)}`];
    cursor.expectEnd();
    return { statements, tag: 'SHOW', changesPolicy: false };
  }
  if (!cursor?.accept('drop private')) return undefined;
  cursor.usage = 'DROP PRIVATE RELEASE [IF EXISTS] name [CASCADE]';
  cursor.expect('release');
  const mayBeMissing = cursor.accept('if exists');
  const name = nameLiteral(cursor.qualifiedName());
  const cascade = !cursor.accept('restrict') && cursor.accept('cascade');
  cursor.expectEnd();
  const release = mayBeMissing ? `pg_catalog.to_regclass(${name})` : name;
  return policyChange(role, 'DROP PRIVATE RELEASE', [`CALL pacsql.drop_release(${release}, ${name}, ${cascade})`]);
}
