interface Waiter {
  readonly who: string;
  readonly admit: () => void;
}

/** Shares a number of places among roles. A quarter are kept for those who have none, and who has fewest goes first. */
export class FairQueue {
  private readonly held = new Map<string, number>();
  private readonly waiters = new Set<Waiter>();
  private taken = 0;

  constructor(private readonly places: number) {}

  get waiting(): number {
    return this.waiters.size;
  }

  /** Resolves with the way to give the place back. */
  async take(who: string, signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const leave = (): void => void (this.waiters.delete(waiter), reject(signal.reason as Error));
      const waiter = { who, admit: () => (signal.removeEventListener('abort', leave), resolve()) };
      signal.addEventListener('abort', leave, { once: true });
      this.waiters.add(waiter);
      this.admit();
    });
    return () => {
      this.change(who, -1);
      this.admit();
    };
  }

  private admit(): void {
    const heldBy = ({ who }: Waiter): number => this.held.get(who) ?? 0;
    while (this.waiters.size > 0) {
      const next = [...this.waiters].reduce((first, other) => (heldBy(other) < heldBy(first) ? other : first));
      const kept = heldBy(next) === 0 ? 0 : Math.ceil(this.places / 4);
      if (this.taken >= this.places - kept) return;
      this.waiters.delete(next);
      this.change(next.who, 1);
      next.admit();
    }
  }

  private change(who: string, by: number): void {
    const count = (this.held.get(who) ?? 0) + by;
    if (count > 0) this.held.set(who, count);
    else this.held.delete(who);
    this.taken += by;
  }
}
