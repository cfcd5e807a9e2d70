import { serialize } from 'pg-protocol';
import { NO_MENTIONS } from '../catalog/mentions.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { StatementText } from '../sql/split.js';
import { characterPosition } from '../sql/text.js';
import { CLOSE_RESERVED_PORTAL, EXECUTE_RESERVED, RESERVED, bindRequests } from '../wire/exchange.js';
import { decodeQuery, decodeSql, encodeSubject, type RawSql } from '../wire/frontend.js';
import { PASS, SWALLOW } from '../wire/link.js';
import { Backend, Frontend } from '../wire/protocol.js';
import { admit } from './admission.js';
import type { Channel } from './channel.js';
import { notSupported, within } from './errors.js';
import { canShareQuery } from './forwarding.js';
import { ImplicitBlock } from './implicit-block.js';
import { logExactRead, logRefusal } from './logging.js';
import { NO_EFFECT, stepOf, type Forward, type QuickRoute, type Route } from './route.js';
import { route, splitQuery } from './router.js';
import { patienceOf, quickly, type Outcome, type Turn } from './turn.js';

const DESCRIBE_RESERVED = encodeSubject(Frontend.describe, { type: 'P', name: RESERVED });

export function onQuery(channel: Channel, message: Buffer): Outcome {
  const sql = decodeQuery(message);
  const find = (): QuickRoute | undefined => {
    const forward = channel.quickRoute(sql);
    // A statement with any other effect may yet be refused, which takes a Sync of the proxy's own.
    return forward && canShareQuery(forward.effect) ? forward : undefined;
  };
  return quickly(channel, find, (forward) => forwardQuery(channel, message, forward), {
    sql,
    run: (turn) => answerQuery(turn, message, sql),
  });
}

/** Refused, since it calls a function by its number, past the gate. */
export async function onFunctionCall(channel: Channel): Promise<void> {
  await channel.link.drain();
  if (channel.link.halted) return;
  channel.refuse(notSupported('the FunctionCall message is not supported', 'Call the function in a SELECT.'));
  await channel.endBatch(serialize.sync());
}

function forwardQuery(channel: Channel, message: Buffer, { masked, effect }: Forward): Promise<void> | undefined {
  const reply = channel.track(effect, masked === undefined ? PASS : channel.relay());
  channel.services.counters.statements.public++;
  const held = channel.endBatch(masked === undefined ? message : serialize.query(masked), reply);
  return held ?? (effect.kind === 'copyIn' ? channel.link.drain() : undefined);
}

/** Forwards the Query whole if it can. Otherwise runs its statements one at a time, by the extended protocol. */
async function answerQuery(turn: Turn, message: Buffer, sql: RawSql): Promise<void> {
  const { channel } = turn;
  const { link } = channel;
  const startsBatch = !link.unsynced;
  // Every Query ends the unnamed statement and portal.
  for (const type of ['S', 'P'] as const) channel.exchange.close({ type, name: '' });
  let block: ImplicitBlock | undefined;
  try {
    const text = decodeSql(sql);
    const pieces = await splitQuery(turn, text);
    const whole = pieces.length === 1 ? undefined : await checkTogether(turn, sql, pieces);
    if (whole) return await forwardQuery(channel, message, whole);
    if (pieces.length > 1 && startsBatch) block = new ImplicitBlock(channel);
    for (const piece of pieces) {
      const chosen = await within(piece.offset, () => route(turn, piece.text, []));
      await logExactRead(channel, chosen);
      turn.controller.signal.throwIfAborted();
      if (pieces.length === 1 && (chosen.kind === 'forward' || chosen.needsBlock)) {
        // Postgres takes a batch for a block once the session's state is read in it, and VACUUM or DECLARE can tell.
        if (startsBatch && !channel.hasLocked) link.send(serialize.sync(), SWALLOW);
        if (chosen.kind === 'forward') return await forwardQuery(channel, message, chosen);
      }
      block?.before(chosen.kind === 'forward' ? chosen.effect : NO_EFFECT);
      await within(piece.offset, () => runStatement(channel, chosen, piece, text, block));
      if (piece !== pieces.at(-1)) await link.drain();
      if (link.halted) break;
    }
    link.send(CLOSE_RESERVED_PORTAL, SWALLOW);
  } catch (error) {
    await link.drain();
    await logRefusal(channel, error, sql);
    channel.refuse(error, sql);
  }
  await (block ? block.end() : channel.endBatch(serialize.sync()));
}

/** As in Postgres, a syntax error anywhere stops every statement. Returns a route if one serves them all. */
async function checkTogether(turn: Turn, sql: RawSql, pieces: readonly StatementText[]): Promise<Forward | undefined> {
  const { channel, controller } = turn;
  const catalog = await channel.freshCatalog(NO_MENTIONS);
  const reader = { catalog, role: admit(channel.user, catalog), patience: patienceOf(turn) };
  const forward = await channel.services.readings.forwardAny(sql, reader);
  // A change of policy that one of them commits must bind those after it.
  if (!forward || (channel.changes.policy && pieces.length > 0)) return undefined;
  const checked = await channel.freshCatalog(forward.mentions);
  controller.signal.throwIfAborted();
  return checked === catalog ? forward : undefined;
}

async function runStatement(
  channel: Channel,
  chosen: Route,
  piece: StatementText,
  text: string,
  block: ImplicitBlock | undefined,
): Promise<void> {
  if (chosen.kind === 'handled' && chosen.parameterTypes.length > 0) {
    throw new Refusal('there is no parameter $1', { sqlstate: SqlState.undefinedParameter });
  }
  channel.count(chosen);
  const { statement, effect, tag } = await stepOf(chosen, piece.text, []);
  const offset = statement.sql === piece.text ? () => characterPosition(text, piece.offset) - 1 : undefined;
  const relay = channel.relay({ tag, offset });
  const reply = channel.track(effect, block?.quieten(relay) ?? relay);
  const { link, client } = channel;
  for (const request of bindRequests(statement, RESERVED, [])) link.send(request, { ...relay, ...SWALLOW });
  link.send(DESCRIBE_RESERVED, {
    ...relay,
    onMessage: (description) => description[0] === Backend.rowDescription && client.add(description),
  });
  link.send(EXECUTE_RESERVED, reply);
  if (effect.kind === 'copyIn') await link.drain();
}
