import { amended } from '../gate/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';

export function invalid(message: string, hint?: string, location?: number): Refusal {
  return new Refusal(message, { sqlstate: SqlState.invalidParameterValue, hint, location });
}

export function unsupported(message: string, hint: string, location?: number): Refusal {
  return new Refusal(message, { sqlstate: SqlState.featureNotSupported, hint, location });
}

export function tooLarge(message: string, hint: string): Refusal {
  return new Refusal(message, { sqlstate: SqlState.programLimitExceeded, hint });
}

/** For errors in SQL that the proxy made up, whose positions would point at the wrong place in the client's. */
export function withoutLocation(error: unknown): unknown {
  return error instanceof Refusal ? amended(error, { location: undefined }) : error;
}

export function noSuchColumn(column: string, relation: string, hint?: string, location?: number): Refusal {
  const message = `column "${column}" of "${relation}" does not exist`;
  return new Refusal(message, { sqlstate: SqlState.undefinedColumn, hint, location });
}
