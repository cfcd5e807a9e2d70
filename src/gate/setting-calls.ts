import type { FuncCall, Node } from '@pgsql/types';
import { translatePrivacyStatement } from '../ddl/translate.js';
import { checkSetting, isPrivacySetting, parameterOf, settingNamed } from '../settings/check.js';
import { quoteLiteral } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { nameParts } from '../sql/walk.js';
import { isPlain } from './call-masks.js';
import { callExtent } from './extents.js';
import type { GateContext, Mask } from './model.js';
import { checkServerSetting, restrictsValue } from './server-settings.js';

/** Holds `set_config` to the rules of SET, and lets it and `current_setting` reach privacy settings by their names. */
export function maskSettingCall(call: FuncCall, inFrom: boolean, context: GateContext): Mask | undefined {
  const { role } = context;
  const [name, schema = 'pg_catalog'] = nameParts(call.funcname).reverse();
  if (schema !== 'pg_catalog' || (name !== 'set_config' && name !== 'current_setting')) return undefined;
  const [setting, value] = isPlain(call) ? call.args!.map(textLiteral) : [];

  if (name === 'current_setting') {
    if (setting === undefined || !isPrivacySetting(setting) || inFrom) return undefined;
    const show = translatePrivacyStatement(`SHOW ${settingNamed(setting)}`, context)!.statements.at(-1);
    // Anything but a constant as second argument may need masks of its own.
    if (call.args!.length > 2 || call.args!.slice(1).some((argument) => !('A_Const' in argument))) return undefined;
    const text = `(SELECT (${show}) AS current_setting)`;
    return { edits: (tokens) => [{ ...callExtent(tokens, call), text }] };
  }

  if (setting === undefined) {
    if (role.admin) return undefined;
    throw needsLiteral("the setting's name", call);
  }
  if (!isPrivacySetting(setting)) {
    if (value === undefined && restrictsValue(setting, role)) throw needsLiteral(`the value of ${setting}`, call);
    checkServerSetting(setting, value, role);
    return undefined;
  }
  // A value that is not a literal is checked when a private query reads it, as every value is.
  const replacements = [parameterOf(settingNamed(setting))];
  if (value !== undefined) replacements.push(checkSetting(setting, value, role).value);
  return {
    hides: 'set_config()',
    edits(tokens) {
      const { args } = callExtent(tokens, call);
      return replacements.map((text, at) => ({ ...args[at]!, text: quoteLiteral(text) }));
    },
  };
}

/** The text of `'x'` or `'x'::text`. */
function textLiteral(node: Node | undefined): string | undefined {
  if (node && 'TypeCast' in node) {
    const { arg, typeName } = node.TypeCast;
    const isText = /^(pg_catalog\.)?text$/.test(nameParts(typeName?.names).join('.')) && !typeName?.arrayBounds;
    return isText ? textLiteral(arg) : undefined;
  }
  return node && 'A_Const' in node && node.A_Const.sval ? (node.A_Const.sval.sval ?? '') : undefined;
}

function needsLiteral(what: string, { location }: FuncCall): Refusal {
  return new Refusal(`set_config needs ${what} as a string literal`, {
    sqlstate: SqlState.featureNotSupported,
    detail: 'The proxy checks a setting before it takes effect.',
    hint: 'Write it in quotes, by position, or use SET.',
    location,
  });
}
