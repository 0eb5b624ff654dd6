import type { QueueStatus } from '../catalogue/status';
import { SECOND } from '../common/duration';
import { START_AGAIN } from '../platform/broker/consumer-channel';
import { ACCESS_REFUSED, replyCodeOf } from '../platform/broker/topology';
import { Loop } from '../platform/concurrency/loop';
import { atMost, untilAborted } from '../platform/concurrency/time';
import { Trouble } from '../platform/logging/trouble';
import { describeError } from '../policy/classify';
import type { Source, Taken } from './sources/source';

const RESUBSCRIBE_WAIT = 250;
/** The broker logs an error each time that we ask for a queue that is not there. */
const STANDSTILL_WAIT = 2 * SECOND;

/** Why no source is open, when that is on purpose. */
export type Standstill = Omit<QueueStatus, 'unacked' | 'held'>;

export interface Subscriber {
  take(taken: Taken, source: Source): void;
  /** The source has closed, and all its messages will be delivered again. */
  forget(source: Source): void;
  /** Hands back its messages that have not started. Resolves when the others have finished. */
  letGo(source: Source, deadline: Promise<void>): Promise<void>;
}

/** Keeps one source open for a consumer, whatever happens to the channel, the queue or the servers. */
export class Subscription {
  /** The one that takes messages. */
  source: Source | undefined;
  private standstill: Standstill | undefined;
  private readonly draining = new Map<Source, Promise<void>>();
  private readonly trouble: Trouble;
  private readonly loop: Loop;
  private interruption = new AbortController();
  private cutShort = (): void => undefined;
  private readonly deadline = new Promise<void>((resolve) => (this.cutShort = resolve));

  constructor(
    troubleName: string,
    private readonly subscriber: Subscriber,
    private readonly open: () => Promise<Source | Standstill>,
  ) {
    this.trouble = new Trouble(troubleName);
    this.loop = new Loop(RESUBSCRIBE_WAIT, this.trouble, () => this.consume());
  }

  get unacked(): number {
    const sources = [this.source, ...this.draining.keys()];
    return sources.reduce((sum, source) => sum + (source?.unacked ?? 0), 0);
  }

  /** Why it has no source. */
  get whyNot(): Standstill {
    const { current: reason = 'starting', since } = this.trouble;
    return this.standstill ?? { state: 'disconnected', reason, since };
  }

  /** Resolves once the first try has ended, either way. */
  start(): Promise<void> {
    return this.loop.start();
  }

  /** Opens the source again. Work in flight on the old one takes as long as it needs. */
  reopen(): void {
    this.interruption.abort();
    this.loop.wake();
  }

  /** Gives work in flight so many milliseconds. The rest goes back to the queue. */
  async stop(timeout: number): Promise<void> {
    const timer = setTimeout(this.cutShort, timeout);
    this.interruption.abort();
    await this.loop.stop();
    await Promise.all(this.draining.values());
    clearTimeout(timer);
  }

  /** Returns how long to rest before it is called again. */
  private async consume(): Promise<number> {
    const { signal } = (this.interruption = new AbortController());
    const source = await this.open().catch((error: unknown) => {
      this.standstill = undefined;
      throw error;
    });
    const isSame = 'state' in source && source.state === this.standstill?.state;
    const since = isSame ? this.standstill?.since : new Date().toISOString();
    this.standstill = 'state' in source ? { ...source, since } : undefined;
    if ('state' in source) return STANDSTILL_WAIT;

    source.closed.addEventListener('abort', () => this.subscriber.forget(source));
    try {
      if (!signal.aborted) await source.start((taken) => this.subscriber.take(taken, source));
      this.source = source;
      this.loop.markWorking();
      await untilAborted(signal, source.closed);
      if (source.closed.reason !== START_AGAIN) source.closed.throwIfAborted();
    } catch (error) {
      await source.close(error);
      if (replyCodeOf(error) !== ACCESS_REFUSED) throw error;
      throw new Error(`the account lacks the "read" right: ${describeError(error)}`, {
        cause: error,
      });
    } finally {
      this.source = undefined;
    }
    if (!source.closed.aborted) this.draining.set(source, this.drain(source));
    return 0;
  }

  /** A message whose copy is not confirmed by the close comes twice, so confirms are waited for. */
  private async drain(source: Source): Promise<void> {
    await this.subscriber.letGo(source, this.deadline);
    const flushed = source.flush().catch(() => undefined);
    await Promise.race([flushed, this.deadline.then(() => atMost(SECOND, flushed))]);
    await source.close();
    this.draining.delete(source);
  }
}
