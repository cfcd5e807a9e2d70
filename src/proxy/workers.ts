import { fork, type ChildProcess } from 'node:child_process';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Pool, TimeoutError } from 'tarn';
import { factsOf, type Facts } from '../catalog/load.js';
import type { Catalog } from '../catalog/model.js';
import type { Execution } from '../engine/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type SqlRunner } from '../sql/values.js';
import { ConnectionState } from '../wire/protocol.js';
import {
  factMessages,
  unpack,
  type JobArguments,
  type JobName,
  type JobResult,
  type Reply,
  type Request,
} from './worker-messages.js';

const ORDINARY = { workers: 2, idleMs: 60_000 };
/** Reading the longest text takes hundreds of megabytes, which a process never gives back. */
const LARGE = { workers: 1, idleMs: 5000 };
const LARGE_TEXT = 256 * 1024;
const HEAP_MB = 384;
/** For one job, and again for the wait before it. */
const DEADLINE_MS = 60_000;

const EXTENSION = extname(import.meta.url);
/** Run from its sources, a worker needs a loader. */
const LOADER =
  EXTENSION === '.ts' ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href] : [];

/** A process, not a thread: it can be stopped anywhere, and running out of memory ends nothing else. */
class Worker {
  /** The reply to everything, once the process is gone. */
  ended?: Reply;
  private facts?: Facts;
  private settle?: (reply: Reply) => void;
  private readonly process: ChildProcess = fork(new URL(`./worker${EXTENSION}`, import.meta.url), {
    execArgv: [...LOADER, `--max-old-space-size=${HEAP_MB}`],
    env: {},
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });

  constructor() {
    this.process
      .on('message', (reply: Reply) => this.settle?.(unpack(reply)))
      .on('error', (error) => this.stop(error))
      .on('exit', (code, signal) => this.stop(signal ? tooDemanding() : new Error(`a worker exited with ${code}`)));
  }

  async run(facts: Facts, job: Request, client?: SqlRunner): Promise<unknown> {
    if (facts !== this.facts) for (const request of factMessages(facts)) await this.ask(request);
    this.facts = facts;
    return this.ask(job, client);
  }

  stop(reason?: unknown): void {
    this.ended ??= { thrown: reason };
    this.process.kill('SIGKILL');
    this.settle?.(this.ended);
  }

  private async ask(request: Request, client?: SqlRunner): Promise<unknown> {
    const reply =
      this.ended ??
      (await new Promise<Reply>((resolve) => {
        this.settle = resolve;
        this.process.send(request);
      }));
    if ('thrown' in reply) throw reply.thrown;
    if ('result' in reply) return reply.result;
    if (!client) throw new Error('a job asked for a client that it was not given');
    return this.ask({ kind: 'rows', rows: await allRows(client, reply.statement) }, client);
  }
}

function poolOf({ workers, idleMs }: typeof ORDINARY): Pool<Worker> {
  return new Pool<Worker>({
    create: () => Promise.resolve(new Worker()),
    destroy: (worker) => worker.stop(),
    validate: (worker) => !worker.ended,
    min: 0,
    max: workers,
    acquireTimeoutMillis: DEADLINE_MS,
    idleTimeoutMillis: idleMs,
    propagateCreateError: true,
  });
}

/** Parses, judges and compiles the statements that would hold up other clients. Its processes start when needed. */
export class Workers {
  private readonly ordinary = poolOf(ORDINARY);
  private readonly large = poolOf(LARGE);

  /** On abort the job stops at once, and rejects with the signal's reason. */
  run<Name extends JobName>(
    catalog: Catalog,
    signal: AbortSignal,
    name: Name,
    ...args: JobArguments<Name>
  ): Promise<JobResult<Name>> {
    return this.runFor({ signal }, catalog, name, ...args);
  }

  /** The same for a job that may run statements on the client's connection. */
  async runFor<Name extends JobName>(
    { signal, client }: Pick<Execution, 'signal'> & Partial<Execution>,
    catalog: Catalog,
    name: Name,
    ...args: JobArguments<Name>
  ): Promise<JobResult<Name>> {
    signal.throwIfAborted();
    const [subject] = args as unknown as [string | { readonly text: string }];
    const pool =
      (typeof subject === 'string' ? subject : subject.text).length > LARGE_TEXT ? this.large : this.ordinary;
    const pending = pool.acquire();
    let worker: Worker | undefined;
    let timer: NodeJS.Timeout | undefined;
    const abort = (): void => (worker ? worker.stop(signal.reason) : pending.abort());
    signal.addEventListener('abort', abort);
    try {
      worker = await pending.promise;
      signal.throwIfAborted();
      timer = setTimeout(() => worker?.stop(tooDemanding()), DEADLINE_MS);
      return (await worker.run(factsOf(catalog), { kind: 'job', name, args }, client)) as JobResult<Name>;
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof TimeoutError ? tooBusy() : error;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      if (worker) pool.release(worker);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.ordinary.destroy(), this.large.destroy()]);
  }
}

function tooDemanding(): Refusal {
  return new Refusal('statement is too complex to prepare', {
    sqlstate: SqlState.statementTooComplex,
    detail: `Preparing a statement may take ${DEADLINE_MS / 1000} s and ${HEAP_MB} MB.`,
    hint: 'Split it into several statements, or pass a long list as one array.',
  });
}

function tooBusy(): Refusal {
  return new Refusal('too many large statements are being prepared', {
    sqlstate: ConnectionState.tooManyConnections,
    hint: 'Try again later.',
  });
}
