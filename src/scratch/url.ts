export interface UrlChanges {
  readonly user?: string;
  readonly password?: string;
  readonly host?: string;
  readonly port?: number;
  readonly database?: string;
}

/** A connection URL with some of its parts replaced. */
export function changeUrl(url: string, changes: UrlChanges): string {
  const changed = new URL(url);
  if (changes.user !== undefined) changed.username = encodeURIComponent(changes.user);
  if (changes.password !== undefined) changed.password = encodeURIComponent(changes.password);
  if (changes.host !== undefined) changed.hostname = changes.host.includes(':') ? `[${changes.host}]` : changes.host;
  if (changes.port !== undefined) changed.port = String(changes.port);
  if (changes.database !== undefined) changed.pathname = `/${encodeURIComponent(changes.database)}`;
  return changed.href;
}
