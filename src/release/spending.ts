import { setImmediate } from 'node:timers/promises';
import type { Relation } from '../catalog/model.js';
import { randomFor } from '../mechanisms/random.js';
import type { Privacy } from '../mechanisms/trees/budget.js';
import { exactNoise, type Noise } from '../mechanisms/trees/noise.js';
import type { Work } from './command.js';

export const SEEDED =
  'privacy_seed is set: whoever knows it, or compares two results made with it, can take the noise off';

/** The noise gives way to other clients as it is drawn, and stops if the statement is cancelled. */
export function noiseFor({ session, signal, notice }: Work): Noise {
  const seed = session.settings.privacy_seed;
  if (seed !== null) notice(SEEDED);
  return exactNoise(randomFor(seed), async () => {
    await setImmediate();
    signal.throwIfAborted();
  });
}

/** Commits on a service connection before anything is shown, so that no rollback can undo it. */
export async function recordSpending(
  { pool, session, signal }: Work,
  unit: Relation,
  purpose: string,
  privacy: Privacy,
): Promise<void> {
  signal.throwIfAborted();
  await pool.query(
    `INSERT INTO pacsql.release_spending (role_name, unit, unit_name, purpose, epsilon, delta)
     VALUES ($1, $2::oid, $3, $4, $5, $6)`,
    [session.loginRole, unit.oid, unit.display, purpose, privacy.epsilon, privacy.delta],
  );
}
