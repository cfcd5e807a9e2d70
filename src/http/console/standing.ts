import { quoteLiteral } from '../../sql/quote.js';
import type { Turn } from '../connection.js';
import { errorOf, isSqlError } from '../errors.js';
import type { ErrorBody, PriceSettings, Standing } from '../model.js';
import { recordsOf } from './table.js';

export const PRICE_SETTINGS = ['privacy_mode', 'privacy_accuracy', 'pac_mi', 'dp_epsilon'] as const;

export async function settingOf(turn: Turn, name: string): Promise<string> {
  return (await turn.queryText(`SHOW ${name}`)).rows[0]?.[0] ?? '';
}

/** Applies each of `wanted` that the role may choose, then reads what decides the next query's price. */
export async function readStanding(turn: Turn, wanted: PriceSettings): Promise<Standing> {
  const settings: Record<string, string> = {};
  let refused: ErrorBody | undefined;
  for (const name of PRICE_SETTINGS) {
    const value = wanted[name];
    try {
      if (value !== undefined && value !== (await settingOf(turn, name)))
        await turn.query(value === 'NULL' ? `RESET ${name}` : `SET ${name} = ${quoteLiteral(value)}`);
    } catch (error) {
      if (!isSqlError(error)) throw error;
      refused = errorOf(error);
    }
    settings[name] = await settingOf(turn, name);
  }
  return { settings, refused, budgets: recordsOf(await turn.queryText('SHOW PRIVACY BUDGET')) };
}
