import { setImmediate as endOfTurn } from 'node:timers/promises';

const MAX_GATHER_MS = 0.3;

/** A job costs more than relaying a statement, so it is put off while each turn of the event loop brings more to share it. */
async function gather(requests: readonly unknown[]): Promise<void> {
  const deadline = performance.now() + MAX_GATHER_MS;
  await endOfTurn();
  for (let seen = 0; seen < requests.length && performance.now() < deadline;) {
    seen = requests.length;
    await endOfTurn();
  }
}

/** Runs one job at a time. Whoever joins meanwhile shares the next, so no job serves a caller who came after its start. */
export class Lane<Request, Result> {
  private running?: Promise<Result>;
  private next?: { readonly requests: Request[]; readonly result: Promise<Result> };

  constructor(private readonly job: (requests: readonly Request[]) => Promise<Result>) {}

  get idle(): boolean {
    return !this.running && !this.next;
  }

  join(request: Request): Promise<Result> {
    if (!this.next) {
      const requests: Request[] = [];
      const start = (): Promise<Result> => {
        this.next = undefined;
        return this.start(requests);
      };
      const run = (): Promise<Result> => gather(requests).then(start);
      this.next = { requests, result: this.running ? this.running.then(run, run) : run() };
    }
    this.next.requests.push(request);
    return this.next.result;
  }

  private start(requests: readonly Request[]): Promise<Result> {
    this.running = this.job(requests).finally(() => (this.running = undefined));
    return this.running;
  }
}
