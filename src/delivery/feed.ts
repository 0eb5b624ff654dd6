import type { QueueStatus } from '../catalogue/status';
import { START_AGAIN } from '../platform/broker/intake';
import { ACCESS_REFUSED, replyCodeOf } from '../platform/broker/topology';
import { Loop } from '../platform/concurrency/loop';
import { untilAborted } from '../platform/concurrency/time';
import { Trouble } from '../platform/logging/trouble';
import { describeError } from '../policy/classify';
import { Session, type Lane } from './session';
import type { Source } from './sources/source';

const RESUBSCRIBE_WAIT = 250;
/** The broker logs an error each time that we ask for a queue that is not there. */
const STANDSTILL_WAIT = 2000;

/** Why no source is open, when that is on purpose. */
export type Standstill = Omit<QueueStatus, 'unacked'>;

/** Keeps one source open for a consumer, whatever happens to the channel, the queue or the servers. */
export class Feed {
  /** The one that takes messages. */
  session: Session | undefined;
  private standstill: Standstill | undefined;
  private readonly draining = new Map<Session, Promise<void>>();
  private readonly trouble: Trouble;
  private readonly loop: Loop;
  private interruption = new AbortController();
  private cutShort = (): void => undefined;
  private readonly deadline = new Promise<void>((resolve) => (this.cutShort = resolve));

  constructor(
    troubleName: string,
    private readonly lane: Lane,
    private readonly open: () => Promise<Source | Standstill>,
  ) {
    this.trouble = new Trouble(troubleName);
    this.loop = new Loop(RESUBSCRIBE_WAIT, this.trouble, () => this.consume());
  }

  get unacked(): number {
    const sessions = [this.session, ...this.draining.keys()];
    return sessions.reduce((sum, session) => sum + (session?.source.unacked ?? 0), 0);
  }

  /** Why it has no session. */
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

  /** Gives work in flight the shutdown time-out. The rest goes back to the queue. */
  async stop(): Promise<void> {
    const timer = setTimeout(this.cutShort, this.lane.config.shutdownTimeout);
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
    this.standstill = 'state' in source ? source : undefined;
    if ('state' in source) return STANDSTILL_WAIT;

    const session = new Session(this.lane, source);
    try {
      if (!signal.aborted) await session.start();
      this.session = session;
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
      this.session = undefined;
    }
    if (!source.closed.aborted) this.drain(session);
    return 0;
  }

  private drain(session: Session): void {
    const drained = session.drain(this.deadline).finally(() => this.draining.delete(session));
    this.draining.set(session, drained);
  }
}
