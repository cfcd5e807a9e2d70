import type { Effect } from './route.js';

/** What the client's open transaction may have changed. The catalog shows none of it until it commits. */
export class OpenChanges {
  policy = false;
  release = false;
  /** The last batch that changed anything. */
  private batch?: number;
  private mayHaveCommitted = false;

  get any(): boolean {
    return this.batch !== undefined;
  }

  note(effect: Extract<Effect, { kind: 'change' | 'transaction' }>, batch: number): void {
    if (effect.kind === 'transaction') {
      this.mayHaveCommitted ||= this.any;
      this.release &&= effect.action === 'begin' || effect.action === 'inner';
      return;
    }
    this.batch = batch;
    this.policy ||= effect.of !== 'catalog';
    this.release ||= effect.of === 'release';
  }

  /** Call it as a batch is ended, and call its result at ReadyForQuery to learn whether a change may have committed. */
  endBatch(batch: number): (transactionEnded: boolean) => boolean {
    const { mayHaveCommitted } = this;
    this.mayHaveCommitted = false;
    return (transactionEnded) => {
      if (transactionEnded && (this.batch ?? batch) <= batch) {
        this.batch = undefined;
        this.policy = this.release = false;
      }
      return transactionEnded || mayHaveCommitted;
    };
  }
}
