import { isIP } from 'node:net';
import helmet from '@fastify/helmet';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { Refusal, SqlState } from '../sql/refusal.js';
import { isLoopback } from '../wire/socket.js';

export interface Site {
  /** The address that the server listens on. */
  readonly host: string;
  readonly allowedHosts: readonly string[];
}

/** Stands for a client whose true address a reverse proxy hides. */
const UNKNOWN_PEER = '0.0.0.0';
const FORWARDING_HEADERS = [
  'forwarded',
  'x-forwarded-for',
  'x-forwarded-host',
  'x-forwarded-proto',
  'x-real-ip',
  'via',
];

export function isLocalName(name: string): boolean {
  return name === 'localhost' || (isIP(name) !== 0 && isLoopback(name));
}

function hostName(request: FastifyRequest): string {
  return request.hostname.toLowerCase().replace(/^\[(.*)\]$/, '$1');
}

/** A request that a reverse proxy on this machine passed on comes from loopback, but its client does not. */
export function peerAddress(request: FastifyRequest): string {
  const address = request.socket.remoteAddress ?? UNKNOWN_PEER;
  const relayed = !isLocalName(hostName(request)) || FORWARDING_HEADERS.some((header) => header in request.headers);
  return relayed && isLoopback(address) ? UNKNOWN_PEER : address;
}

/** A foreign name that resolves to this server (DNS rebinding) would make a foreign page same-origin. */
function checkHost(request: FastifyRequest, site: Site): void {
  const name = hostName(request);
  if (isLocalName(name) || (isIP(name) !== 0 && !isLocalName(site.host))) return;
  if ([site.host, ...site.allowedHosts].some((allowed) => allowed.toLowerCase() === name)) return;
  throw new Refusal('this server does not answer to that host name', {
    sqlstate: SqlState.insufficientPrivilege,
    hint: 'Use its address, or start it with --http-allowed-host and the name.',
  });
}

function checkSameOrigin(request: FastifyRequest): void {
  const { origin, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = request.headers;
  const followsLink = request.method === 'GET' && destination === 'document' && request.url.split('?')[0] === '/';
  const ownOrigin = origin === undefined || origin.replace(/^https?:\/\//, '') === request.host;
  if (followsLink || (ownOrigin && (site === 'same-origin' || site === 'none'))) return;
  throw new Refusal('cross-site requests are refused', { sqlstate: SqlState.insufficientPrivilege });
}

export async function guardRequests(app: FastifyInstance, site: Site): Promise<void> {
  const self = ["'self'"];
  const none = ["'none'"];
  await app.register(helmet, {
    contentSecurityPolicy: {
      useDefaults: false,
      directives: {
        defaultSrc: none,
        scriptSrc: self,
        styleSrc: self,
        fontSrc: self,
        imgSrc: self,
        connectSrc: self,
        baseUri: none,
        formAction: none,
        frameAncestors: none,
        requireTrustedTypesFor: ["'script'"],
      },
    },
    // HSTS binds every port of the host name, so it is the operator's to set.
    strictTransportSecurity: false,
    xFrameOptions: { action: 'deny' },
  });
  // JSON is the one body type that a foreign page cannot send without asking first.
  app.removeContentTypeParser('text/plain');
  app.addHook('onRequest', async (request, reply) => {
    reply.header('cache-control', 'no-store');
    checkHost(request, site);
    checkSameOrigin(request);
  });
}
