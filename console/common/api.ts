import type { ErrorBody, Identity } from '../../src/http/model.js';

const TOKEN = 'token';
const SESSION = 'console/session';

const UNREACHABLE: ErrorBody = {
  message: 'could not reach the server',
  sqlstate: '08006',
  hint: 'Check your connection and try again. What you wrote is kept.',
};

const SESSION_ENDED: ErrorBody = {
  message: 'your session had ended, so this did not run',
  sqlstate: '28000',
  hint: 'Try again.',
};

export class ApiError extends Error {
  constructor(readonly body: ErrorBody) {
    super(body.message);
  }
}

const logoutListeners = new Set<(expired: boolean) => void>();

// Tabs share the session, so one that another tab has logged out, or in as someone else, must start afresh.
addEventListener('storage', ({ key }) => key === TOKEN && location.reload());

export function onLoggedOut(listener: (expired: boolean) => void): () => void {
  logoutListeners.add(listener);
  return () => logoutListeners.delete(listener);
}

function forgetSession(expired: boolean): void {
  localStorage.removeItem(TOKEN);
  for (const listener of logoutListeners) listener(expired);
}

/** Paths are relative, so the console also works under a reverse proxy's prefix. */
async function send(method: string, path: string, body?: object, signal?: AbortSignal): Promise<Response> {
  const token = localStorage.getItem(TOKEN);
  const headers = { 'x-pacsql-token': token ?? '', ...(body && { 'content-type': 'application/json' }) };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal });
  if (response.ok) return response;
  if (response.status === 401 && !(method === 'POST' && path === SESSION)) {
    // A late answer to an old session must not end the next.
    if (token !== null && token === localStorage.getItem(TOKEN)) forgetSession(true);
    throw new ApiError(SESSION_ENDED);
  }
  // A reverse proxy's own error page says nothing that the user could act on.
  if (!response.headers.get('content-type')?.includes('json')) throw new ApiError(UNREACHABLE);
  throw new ApiError(((await response.json()) as { error: ErrorBody }).error);
}

export async function get<Result>(path: string, signal?: AbortSignal): Promise<Result> {
  return (await send('GET', path, undefined, signal)).json() as Promise<Result>;
}

export async function post<Result>(path: string, body: object, signal?: AbortSignal): Promise<Result> {
  return (await send('POST', path, body, signal)).json() as Promise<Result>;
}

export async function download(path: string, fileName: string): Promise<void> {
  saveFile(await (await send('GET', path)).blob(), fileName);
}

export function saveFile(content: Blob, fileName: string): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

export async function logIn(user: string, password: string): Promise<Identity> {
  const { token, identity } = await post<{ token: string; identity: Identity }>(SESSION, { user, password });
  localStorage.setItem(TOKEN, token);
  return identity;
}

export async function logOut(): Promise<void> {
  // Without its token the session is of no use, so a server that cannot be reached does not keep the user in.
  await send('DELETE', SESSION).catch(() => undefined);
  sessionStorage.clear();
  forgetSession(false);
}

export async function currentIdentity(): Promise<Identity | undefined> {
  return localStorage.getItem(TOKEN) === null ? undefined : get<Identity>(SESSION).catch(() => undefined);
}

export function errorBodyOf(error: unknown): ErrorBody {
  return error instanceof ApiError ? error.body : UNREACHABLE;
}
