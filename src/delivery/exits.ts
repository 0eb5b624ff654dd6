import type { Broker } from '../broker/broker';
import type { ReplayMark } from '../broker/journey';
import { addressOf, waitQueue, type Address } from '../broker/layout';
import { publishCopy, type Message } from '../broker/message';
import { Shared } from '../concurrency/shared';
import { pause } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { Trouble } from '../logging/trouble';
import { scheduleOf } from '../policy/backoff';
import type { QueuePlan } from './queue-plan';

/** Records that a replayed dead letter has reached its target. */
export abstract class ReplayOutcomes {
  abstract resolve(replay: ReplayMark): Promise<void>;
}

export type Tally = Record<'delivered' | 'retried' | 'deadLettered' | 'held', number>;

/**
 * Someone else's queue on the error exchange would make a publish look routed with ours gone. So
 * a destination is declared again before use, at most this often.
 */
const DECLARATION_LIFE = SECOND;
const SETTLE_AGAIN_AFTER = SECOND / 2;

interface Exit {
  address: Address;
  declared: Shared<unknown>;
}

/** Where the messages of one queue go when they leave it. */
export class Exits {
  readonly tally: Tally = { delivered: 0, retried: 0, deadLettered: 0, held: 0 };
  private readonly pending = new Set<Promise<unknown>>();
  private readonly waits = new Map<number, Exit>();
  private readonly errors: Exit | undefined;
  private readonly trouble: Trouble;
  private stuck = 0;

  constructor(
    private readonly plan: QueuePlan,
    private readonly broker: Broker,
    private readonly replays: ReplayOutcomes,
  ) {
    this.trouble = new Trouble(`${plan.name} cannot settle messages`);
    const { errors } = plan;
    if (!errors) return;
    const exit = (address: Address, declare: () => Promise<unknown>): Exit => ({
      address,
      declared: new Shared(declare, DECLARATION_LIFE),
    });
    this.errors = exit(errors, () => broker.topology.ensureErrorRoute(errors));
    for (const wait of scheduleOf(plan.retry)) {
      const queue = waitQueue(plan.name, wait);
      this.waits.set(
        wait,
        exit(addressOf(queue.name), () => broker.topology.ensureQueue(queue)),
      );
    }
  }

  /** Why messages whose fate is decided are still unacked, if any are. */
  get problem(): string | undefined {
    return this.trouble.current;
  }

  /** A failure here is left for the first message that needs the exit to report. */
  async declare(): Promise<void> {
    for (const exit of [this.errors, ...this.waits.values()]) {
      await exit?.declared.get().catch(() => undefined);
    }
  }

  toWaitQueue(message: Message, wait: number): Promise<void> {
    return this.publish(this.waits.get(wait), message);
  }

  toErrorExchange(message: Message): Promise<void> {
    return this.publish(this.errors, message);
  }

  toOwnQueue(message: Message): Promise<void> {
    return publishCopy(this.broker.publisher, addressOf(this.plan.name), message);
  }

  async resolveReplay(replay: ReplayMark): Promise<void> {
    // On a dead-letter queue, a replay's mark means that the replay has failed.
    if (this.plan.errors) await this.replays.resolve(replay);
  }

  /** Repeats a step until it succeeds or the channel closes. The target is not called again. */
  persist(step: () => Promise<void>, closed: AbortSignal, onDone: () => void): void {
    this.track(
      step().then(onDone, (error: unknown) => this.keepTrying(error, step, closed, onDone)),
    );
  }

  track(work: Promise<unknown>): void {
    this.pending.add(work);
    void work.finally(() => this.pending.delete(work));
  }

  async idle(): Promise<void> {
    await Promise.all(this.pending);
  }

  private async keepTrying(
    firstError: unknown,
    step: () => Promise<void>,
    closed: AbortSignal,
    onDone: () => void,
  ): Promise<void> {
    this.stuck++;
    this.trouble.report(firstError);
    for (;;) {
      await pause(SETTLE_AGAIN_AFTER, closed);
      if (closed.aborted) break;
      try {
        await step();
        onDone();
        break;
      } catch (error) {
        this.trouble.report(error);
      }
    }
    if (--this.stuck === 0) this.trouble.clear();
  }

  private async publish(exit: Exit | undefined, message: Message): Promise<void> {
    if (!exit) throw new Error(`${this.plan.name} neither retries nor dead-letters`);
    await exit.declared.get();
    await publishCopy(this.broker.publisher, exit.address, message);
  }
}
