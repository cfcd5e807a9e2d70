import { TokenCursor } from '../sql/cursor.js';
import { translateGrant } from './grant-statements.js';
import { translateReset, translateRoleDefault, translateSet, translateShowSetting } from './setting-statements.js';
import { showPolicySql } from './show.js';
import { translateAlterTable, translateCreateTable, translateDropPrivacy } from './table-statements.js';
import type { Translation, TranslationContext } from './translation.js';

/** Spares most statements the cost of scanning. A comment may come before the first word. */
const MAY_BE_OURS = /^\s*(alter|create|drop|grant|revoke|set|reset|show|--|\/\*)/i;
const NAMES_OURS = /grant|revoke|priv|protected|pu|pac|dp_|u&/i;

/** Restates one privacy statement as SQL, or gives undefined for any other statement. */
export function translatePrivacyStatement(
  text: string,
  { catalog, role }: TranslationContext,
): Translation | undefined {
  if (!MAY_BE_OURS.test(text) || !NAMES_OURS.test(text)) return undefined;
  const cursor = new TokenCursor(text);
  if (cursor.accept('set')) return translateSet(cursor, role);
  if (cursor.accept('reset')) return translateReset(cursor);
  if (cursor.accept('grant')) return translateGrant(cursor, 'GRANT', { catalog, role });
  if (cursor.accept('revoke')) return translateGrant(cursor, 'REVOKE', { catalog, role });
  if (cursor.accept('show privacy')) {
    return cursor.atEnd ? { statements: [showPolicySql(catalog)], tag: 'SHOW', changesPolicy: false } : undefined;
  }
  if (cursor.accept('show')) return translateShowSetting(cursor, role);
  if (cursor.accept('alter role') || cursor.accept('alter user')) return translateRoleDefault(cursor, role);
  if (cursor.accept('alter')) return translateAlterTable(cursor, role);
  if (cursor.accept('create')) return translateCreateTable(cursor, role);
  return cursor.accept('drop privacy') ? translateDropPrivacy(cursor, role) : undefined;
}
