import { useEffect, useRef } from 'preact/hooks';
import type { PriceSettings, Standing, TextRecord } from '../../src/http/model.js';
import { post } from './api.js';
import { numberOf } from './format.js';
import { useStored } from './stored.js';
import { useTask, type Outcome } from './task.js';

export interface StandingControl extends Outcome<Standing> {
  /** The settings that the user has changed, here or with SET. */
  readonly chosen: PriceSettings;
  reload(wanted?: PriceSettings): void;
}

export const usedShare = (budget: TextRecord): number => (numberOf(budget.used_percent) ?? 0) / 100;

/** The session's settings and budgets. A new login gets back the settings of the last, since they decide the price. */
export function useStanding(user: string): StandingControl {
  const [chosen, updateChosen] = useStored<PriceSettings>(`settings ${user}`, {});
  const task = useTask<Standing>();
  const last = useRef<PriceSettings | undefined>(undefined);

  // Never abandoned, or a later reload could cancel the SET of an earlier one.
  async function read(wanted: PriceSettings): Promise<Standing> {
    const standing = await post<Standing>('console/standing', wanted);
    const before: Readonly<Record<string, string>> = { ...standing.settings, ...(last.current ?? wanted) };
    const changed = Object.entries(standing.settings).filter(([name, value]) => value !== before[name]);
    const reset = Object.entries(wanted).flatMap(([name, value]) =>
      value === 'NULL' ? [[name, undefined] as const] : [],
    );
    updateChosen((old) => ({ ...old, ...Object.fromEntries([...changed, ...reset]) }));
    last.current = standing.settings;
    return standing;
  }

  const reload = (wanted: PriceSettings = last.current ? {} : chosen): void => task.start(() => read(wanted));
  useEffect(() => reload(), []);
  return { ...task, chosen, reload };
}
