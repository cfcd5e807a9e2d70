import { bindRequests } from '../wire/exchange.js';
import { FieldReader } from '../wire/fields.js';
import {
  decodeBind,
  decodeBindNames,
  decodeExecute,
  decodeParse,
  decodeSql,
  decodeSubject,
  encodeParse,
  type Parse,
} from '../wire/frontend.js';
import { PASS, SWALLOW } from '../wire/link.js';
import type { Channel, Portal } from './channel.js';
import { within } from './errors.js';
import { logExactRead } from './logging.js';
import { checkColumns, describe, restate } from './restate.js';
import {
  NO_EFFECT,
  isCurrent,
  stepOf,
  toPrepared,
  type Forward,
  type Prepared,
  type QuickRoute,
  type Route,
} from './route.js';
import { route, splitQuery } from './router.js';
import { quickly, type Outcome, type Turn } from './turn.js';

export function onParse(channel: Channel, message: Buffer): Outcome {
  const parse = decodeParse(message);
  const find = (): QuickRoute | undefined => channel.quickRoute(parse.sql, parse.parameterTypes);
  return quickly(channel, find, (forward) => sendParse(channel, message, parse, forward), {
    sql: parse.sql,
    async run(turn) {
      // Even a Parse that fails ends the unnamed statement.
      if (parse.name === '') channel.exchange.close({ type: 'S', name: '' });
      sendParse(channel, message, parse, await route(turn, decodeSql(parse.sql), parse.parameterTypes));
    },
  });
}

function sendParse(channel: Channel, message: Buffer, { name, sql, parameterTypes }: Parse, chosen: Route): undefined {
  const statement = toPrepared(sql, parameterTypes, chosen);
  const onEnd = channel.statements.change(name, statement);
  if (statement.substitute === undefined) return void channel.link.send(message, { onEnd });
  channel.link.send(encodeParse(name, statement.substitute, statement.parameterTypes), { ...channel.relay(), onEnd });
}

export function onBind(channel: Channel, message: Buffer): Outcome {
  const { portal, statement: name } = decodeBindNames(message);
  if (!channel.statements.knows(name)) return { run: async (turn) => resume(turn, onBind(channel, message)) };
  const statement = channel.statements.get(name);
  if (statement?.kind !== 'forward') return sendBind(channel, message, portal, statement, undefined);
  const find = (): QuickRoute | undefined => {
    const forward = channel.quickRouteOf(statement);
    return forward && isCurrent(statement, forward) ? forward : undefined;
  };
  return quickly(channel, find, (forward) => sendBind(channel, message, portal, statement, forward), {
    sql: statement.sql,
    async run(turn) {
      const now = await restate(channel, name, statement, (text, types) => route(turn, text, types));
      if (startsAtBind(now.route)) await logExactRead(channel, now.route);
      sendBind(channel, message, portal, now.statement, now.route);
    },
  });
}

const startsAtBind = (chosen?: Route): chosen is Forward => chosen?.kind === 'forward' && !chosen.startsLate;

function sendBind(
  channel: Channel,
  bind: Buffer,
  name: string,
  statement: Prepared | undefined,
  chosen: Route | undefined,
): undefined {
  const { link, portals, services } = channel;
  let portal: Portal | undefined;
  if (startsAtBind(chosen)) {
    services.counters.statements.public++;
    if (chosen.effect.kind !== 'none') portal = { kind: 'bound', effect: chosen.effect };
  } else if (statement) {
    // The copy lets go of the network buffer that the message came in.
    portal = { kind: 'deferred', statement, bind: Buffer.from(bind) };
  }
  const nothingToNote = portal === undefined && portals.knows(name) && portals.get(name) === undefined;
  const reply = nothingToNote ? PASS : { onEnd: portals.change(name, portal) };
  if (statement?.isNeverCached) channel.discardPlans();
  link.send(bind, reply);
}

export function onExecute(channel: Channel, message: Buffer): Outcome {
  const name = decodeExecute(message);
  const portal = channel.portals.get(name);
  const fetched = portal?.kind === 'bound' && portal.effect.kind === 'fetch' ? portal.effect.portal : name;
  if (!channel.portals.knows(name) || !channel.portals.knows(fetched)) {
    return { run: async (turn) => resume(turn, onExecute(channel, message)) };
  }
  if (portal?.kind === 'deferred') {
    return { sql: portal.statement.sql, run: (turn) => firstExecute(turn, message, name, portal) };
  }
  if (!portal) return void channel.link.send(message);
  channel.link.send(message, channel.track(portal.effect, portal.tag ? channel.relay(portal) : PASS));
  return portal.effect.kind === 'copyIn' ? channel.link.drain() : undefined;
}

/** Does the portal's work, and binds the last step in its place so that Postgres pages through one answer. */
async function firstExecute(
  turn: Turn,
  message: Buffer,
  name: string,
  { statement, bind }: Extract<Portal, { kind: 'deferred' }>,
): Promise<void> {
  const { channel } = turn;
  const text = decodeSql(statement.sql);
  if (statement.isNeverCached) channel.discardPlans();
  // Describing it proves that the portal is still there.
  const described = describe(channel, { type: 'P', name });
  const [description, chosen] = await Promise.all([described, route(turn, text, statement.parameterTypes)]);
  if (!isCurrent(statement, chosen)) await checkColumns(channel, statement, chosen, description);
  const { values, resultFormats } = decodeBind(bind);
  const parameters = values.map((value, index) => ({ ...value, type: statement.parameterTypes[index] ?? 0 }));
  channel.count(chosen);
  await logExactRead(channel, chosen);
  const step = await within((await splitQuery(turn, text))[0]?.offset, () => stepOf(chosen, text, parameters));

  const relay = channel.relay(step);
  const reply = channel.track(step.effect, relay);
  for (const request of bindRequests(step.statement, name, resultFormats)) {
    channel.link.send(request, { ...relay, ...SWALLOW });
  }
  channel.portals.change(name, { kind: 'bound', effect: NO_EFFECT, tag: step.tag })(true);
  channel.link.send(message, reply);
  if (step.effect.kind === 'copyIn') await channel.link.drain();
}

export function onDescribe(channel: Channel, message: Buffer): Outcome {
  const { type, name } = decodeSubject(message);
  const registry = type === 'S' ? channel.statements : channel.portals;
  if (!registry.knows(name)) return { run: async (turn) => resume(turn, onDescribe(channel, message)) };
  const statement = type === 'S' ? channel.statements.get(name) : undefined;
  // Describing the portal of an EXECUTE looks at its prepared statement again.
  const portal = type === 'P' ? channel.portals.get(name) : undefined;
  if ((portal?.kind === 'deferred' ? portal.statement : statement)?.isNeverCached) channel.discardPlans();
  channel.link.send(message, statement?.substitute === undefined ? PASS : channel.relay());
}

export function onClose(channel: Channel, message: Buffer): undefined {
  const { type, name } = decodeSubject(message);
  const registry = type === 'S' ? channel.statements : channel.portals;
  channel.link.send(message, { onEnd: registry.change(name, undefined) });
}

export function onSync(channel: Channel, message: Buffer): Outcome {
  new FieldReader(message).end();
  return channel.endBatch(message);
}

export function onFlush({ link }: Channel, message: Buffer): undefined {
  new FieldReader(message).end();
  link.tell(message);
}

/** Carries on with a message that only had to wait for earlier replies. */
async function resume(turn: Turn, outcome: Outcome): Promise<void> {
  await (outcome instanceof Promise ? outcome : outcome?.run(turn));
}
