import { Refusal, SqlState } from '../sql/refusal.js';
import { RESERVED, RESERVED_ARGUMENTS } from '../wire/exchange.js';
import type { Link } from '../wire/link.js';

const NAME_BYTES = 63;
const ENTRY_BYTES = 256;

/** Postgres tells statements and portals apart by the first 63 bytes of their names. */
function keyOf(name: string, serverEncoding: string): string {
  // Those are bytes of the server's encoding, in which names could be equal that differ here, and the reverse.
  if (serverEncoding !== 'UTF8' && /\P{ASCII}/u.test(name)) {
    throw new Refusal(`a statement or cursor needs an ASCII name in a database whose encoding is ${serverEncoding}`, {
      sqlstate: SqlState.featureNotSupported,
    });
  }
  if (name === RESERVED || name === RESERVED_ARGUMENTS)
    throw new Refusal(`the name "${name}" is reserved`, { sqlstate: '42939' });
  // A slice of a long name would keep all of it in memory.
  return name.length <= NAME_BYTES && Buffer.byteLength(name) === name.length
    ? name
    : Buffer.from(name).toString('latin1', 0, NAME_BYTES);
}

interface Change<T> {
  readonly entry: T | undefined;
  readonly batch: number;
}

/**
 * What the proxy knows of a session's statements or portals. Postgres decides which names exist; for one that does,
 * the entry here is that of its latest successful creation.
 */
export class Registry<T> {
  private readonly confirmed = new Map<string, T>();
  private readonly pending = new Map<string, Change<T>>();
  private bytes = 0;

  constructor(
    private readonly link: Pick<Link, 'batch'>,
    private readonly rules: { readonly maxBytes: number; readonly serverEncoding: string },
    private readonly sizeOf: (entry: T) => number,
  ) {}

  /**
   * Whether `get` can be trusted. A change in the current batch can be taken as made, because if it fails Postgres
   * skips whatever relied on it. One in an earlier batch has to be waited for.
   */
  knows(name: string): boolean {
    const change = this.pending.get(keyOf(name, this.rules.serverEncoding));
    return change === undefined || change.batch === this.link.batch;
  }

  get(name: string): T | undefined {
    const key = keyOf(name, this.rules.serverEncoding);
    const change = this.pending.get(key);
    return change ? change.entry : this.confirmed.get(key);
  }

  /** Call it just before sending the request that makes the change, and call its result with the outcome. */
  change(name: string, entry: T | undefined): (succeeded: boolean) => void {
    const key = keyOf(name, this.rules.serverEncoding);
    const change = { entry, batch: this.link.batch };
    const size = this.weigh(entry);
    if (this.bytes + size > this.rules.maxBytes) throw tooMuchRetained(this.rules.maxBytes);
    this.bytes += size;
    this.pending.set(key, change);
    return (succeeded) => {
      if (this.pending.get(key) === change) this.pending.delete(key);
      this.bytes -= succeeded ? this.weigh(this.confirmed.get(key)) : size;
      if (!succeeded) return;
      if (entry === undefined) this.confirmed.delete(key);
      else this.confirmed.set(key, entry);
    };
  }

  /** Forgets the confirmed entries, except the unnamed one if asked. */
  clear({ keepUnnamed = false } = {}): void {
    for (const [key, entry] of this.confirmed) {
      if (keepUnnamed && key === '') continue;
      this.bytes -= this.weigh(entry);
      this.confirmed.delete(key);
    }
  }

  private weigh(entry: T | undefined): number {
    return entry === undefined ? 0 : ENTRY_BYTES + this.sizeOf(entry);
  }
}

function tooMuchRetained(maxBytes: number): Refusal {
  return new Refusal('too many prepared statements or open portals', {
    sqlstate: SqlState.programLimitExceeded,
    detail: `pacsql holds at most ${maxBytes} bytes of each for one connection.`,
    hint: 'Close or DEALLOCATE those that are no longer needed.',
  });
}
