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
  /** Resolves once the session has the settings that were last asked for, and asks again if that failed. */
  settled(): Promise<void>;
}

export const usedShare = (budget: TextRecord): number => (numberOf(budget.used_percent) ?? 0) / 100;

/** The session's settings and budgets. A new login gets back the settings of the last, since they decide the price. */
export function useStanding(user: string, logins: number): StandingControl {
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

  // One after another. Settings that did not reach the server go with the next request.
  const unsent = useRef(chosen);
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  function send(wanted: PriceSettings): Promise<Standing> {
    const sent = queue.current.then(async () => {
      unsent.current = { ...unsent.current, ...wanted };
      const standing = await read(unsent.current);
      unsent.current = {};
      return standing;
    });
    queue.current = sent.catch(() => undefined);
    return sent;
  }

  const reload = (wanted: PriceSettings = {}): void => task.start(() => send(wanted));
  async function settled(): Promise<void> {
    await queue.current;
    if (Object.keys(unsent.current).length > 0) await send({});
  }
  useEffect(() => {
    last.current = undefined;
    unsent.current = { ...chosen, ...unsent.current };
    reload();
  }, [logins]);
  useEffect(() => {
    // Another tab may have changed the session's settings, or spent from the budget.
    const catchUp = (): void => void (document.hidden || reload());
    document.addEventListener('visibilitychange', catchUp);
    return () => document.removeEventListener('visibilitychange', catchUp);
  }, []);
  return { ...task, chosen, reload, settled };
}
