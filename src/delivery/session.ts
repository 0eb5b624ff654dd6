import { setDeadline } from '../broker/fate';
import { START_AGAIN } from '../broker/intake';
import { atMost, untilAborted } from '../concurrency/time';
import { SECOND } from '../config/duration';
import type { Config } from '../config/schema';
import type { Keyring } from '../content/keyring';
import type { Scheduler } from '../policy/scheduler';
import { countSent, type Tally } from '../stats/tallies';
import type { Pipeline } from './batch';
import { Delivery, type DeliveryContext } from './delivery';
import { Dispatcher } from './dispatcher';
import { HoldUpkeep } from './hold-upkeep';
import type { LanePlan } from './queue-plan';
import type { Settling } from './settling';
import type { Source, Taken } from './source';

const UPKEEP_INTERVAL = 100;

/** What outlives a source: the hold and its evidence carry over to the next one. */
export interface Lane {
  plan: LanePlan;
  pipeline: Pipeline;
  scheduler: Scheduler<Delivery>;
  settling: Settling;
  keyring: Keyring;
  tally: Tally;
  config: Config;
  /** Wakes the current session. An abandoned turn frees its slot after its own session has ended. */
  wake: () => void;
}

/** Delivering from one source, until it is lost or stopped. */
export class Session {
  private readonly context: DeliveryContext;
  private readonly dispatcher: Dispatcher;
  private readonly upkeep: HoldUpkeep;

  constructor(
    private readonly lane: Lane,
    private readonly source: Source,
  ) {
    const { plan, pipeline, scheduler, keyring, tally } = lane;
    this.context = {
      source,
      scheduler,
      keyring,
      tally,
      queue: plan.role === 'target' ? plan.queue : undefined,
    };
    this.upkeep = new HoldUpkeep(source, scheduler);
    this.dispatcher = new Dispatcher(plan.name, scheduler, pipeline, source.closed, (turn) => {
      if (turn.kind === 'probe') void this.upkeep.lookFurther();
      lane.wake();
    });
  }

  get unacked(): number {
    return this.source.unacked;
  }

  /** True also for the moment in which renewed messages are on their way back. */
  get hasMessages(): boolean {
    return this.unacked > 0 || Date.now() - this.upkeep.lastRenewalAt < SECOND;
  }

  /** The messages in hand that the target has failed. */
  get held(): Delivery[] {
    return [...this.dispatcher.inFlight, ...this.lane.scheduler.waiting].filter(
      ({ heldFor }) => heldFor,
    );
  }

  wake(): void {
    this.dispatcher.wake();
  }

  /** Resolves after a drain, once `stop` has fired. Throws if the source is lost first. */
  async run(stop: AbortSignal, onConsuming: () => void): Promise<void> {
    const { source } = this;
    const { scheduler, config } = this.lane;
    const timer = setInterval(() => this.keepUp(), UPKEEP_INTERVAL);
    try {
      if (stop.aborted) return;
      await source.start((taken) => this.take(taken));
      onConsuming();
      // A turn that ended before now could not reach this session through its lane.
      this.wake();
      await untilAborted(stop, source.closed);
      if (source.closed.reason === START_AGAIN) return;
      source.closed.throwIfAborted();
      await atMost(config.shutdownTimeout, this.drain());
      await atMost(SECOND / 2, source.flush());
    } finally {
      clearInterval(timer);
      await source.close();
      // All of these are delivered again.
      scheduler.remove(() => true);
      void this.dispatcher.stop();
    }
  }

  private take(taken: Taken): void {
    const { queue, tally } = this.context;
    const { message } = taken;
    if (queue) setDeadline(message, queue.settings);
    tally.received++;
    if (message.isNew && !taken.wasRedelivered) countSent(tally, message.body);
    this.dispatcher.add(new Delivery(taken, this.context));
  }

  private keepUp(): void {
    const { plan, config } = this.lane;
    if (plan.limits.keepsOrder) this.upkeep.renewInOrder(config.renewHoldAfter);
    else this.upkeep.renew(config.renewHoldAfter);
    if (this.lane.scheduler.isClogged) void this.upkeep.lookFurther();
  }

  private async drain(): Promise<void> {
    await Promise.all([this.dispatcher.stop(), this.source.stopTaking()]);
    if (!this.lane.plan.limits.keepsOrder) this.upkeep.saveIds();
    await this.lane.settling.idle();
  }
}
