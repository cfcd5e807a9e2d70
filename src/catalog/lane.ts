import { setImmediate as endOfTurn } from 'node:timers/promises';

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
      // Every client whose message is read in this turn of the event loop then shares the job.
      const gather = (): Promise<Result> => endOfTurn().then(start);
      this.next = { requests, result: this.running ? this.running.then(gather, gather) : gather() };
    }
    this.next.requests.push(request);
    return this.next.result;
  }

  private start(requests: readonly Request[]): Promise<Result> {
    this.running = this.job(requests).finally(() => (this.running = undefined));
    return this.running;
  }
}
