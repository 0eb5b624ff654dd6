import type { LanePlan } from '../catalogue/queue-plan';
import { SECOND } from '../common/duration';
import type { Keyring } from '../message/content/keyring';
import { setDeadline } from '../message/expiry';
import { atMost } from '../platform/concurrency/time';
import type { Config } from '../platform/config/schema';
import { countSent, type Tally } from '../platform/stats/tallies';
import type { Scheduler, Turn } from '../policy/hold/scheduler';
import { Delivery, type DeliveryContext } from './delivery';
import type { Dispatcher } from './dispatcher';
import { HoldUpkeep } from './hold-upkeep';
import type { Source, Taken } from './sources/source';

const UPKEEP_INTERVAL = 100;

/** What outlives a source: the hold and its evidence carry over to the next one. */
export interface Lane {
  plan: LanePlan;
  scheduler: Scheduler<Delivery>;
  dispatcher: Dispatcher;
  keyring: Keyring;
  tally: Tally;
  config: Config;
}

/** Delivering from one source, until it is lost or stopped. */
export class Session {
  private readonly context: DeliveryContext;
  private readonly upkeep: HoldUpkeep;
  /** Runs only while messages are in hand, so that an idle queue costs nothing. */
  private upkeepTimer: NodeJS.Timeout | undefined;
  private isDraining = false;

  constructor(
    private readonly lane: Lane,
    readonly source: Source,
  ) {
    const { plan, scheduler, dispatcher, keyring, tally } = lane;
    const queue = plan.role === 'target' ? plan.queue : undefined;
    this.context = { source, scheduler, keyring, tally, queue };
    this.upkeep = new HoldUpkeep(source, scheduler);
    dispatcher.afterTurn.add(this.afterTurn);
    source.closed.addEventListener('abort', () => {
      clearInterval(this.upkeepTimer);
      dispatcher.afterTurn.delete(this.afterTurn);
      // All of these are delivered again.
      this.upkeep.withdraw();
      dispatcher.wake();
    });
  }

  /** True also for the moment in which renewed messages are on their way back. */
  get hasMessages(): boolean {
    return this.source.unacked > 0 || Date.now() - this.upkeep.lastRenewalAt < SECOND;
  }

  start(): Promise<void> {
    return this.source.start((taken) => this.take(taken));
  }

  /** Hands back what has not started, and lets the rest finish unless `deadline` comes first. */
  async drain(deadline: Promise<void>): Promise<void> {
    const { source } = this;
    const { dispatcher } = this.lane;
    this.isDraining = true;
    const unstarted = this.upkeep.withdraw();
    const handingBack = source.stopTaking().then(() => {
      for (const delivery of unstarted) delivery.handBack();
    });
    await Promise.race([deadline, Promise.all([handingBack, dispatcher.finishing(source)])]);
    for (const delivery of dispatcher.inFlight) if (delivery.source === source) delivery.handBack();
    await atMost(SECOND, source.flush());
    await source.close();
  }

  private take(taken: Taken): void {
    const { queue, tally } = this.context;
    const { message } = taken;
    if (queue) setDeadline(message, queue.settings);
    if (message.isNew && !taken.wasRedelivered) countSent(tally, message.body);
    if (this.isDraining) return this.source.handBack(taken, message.journey.attempts.length > 0);
    tally.received++;
    this.lane.dispatcher.add(new Delivery(taken, this.context));
    this.upkeepTimer ??= setInterval(() => this.keepUp(), UPKEEP_INTERVAL);
  }

  private readonly afterTurn = ({ kind }: Turn<Delivery>): void => {
    if (this.isDraining) for (const delivery of this.upkeep.withdraw()) delivery.handBack();
    else if (kind === 'probe') void this.upkeep.lookFurther();
  };

  private keepUp(): void {
    this.upkeep.renew(this.lane.config.renewHoldAfter);
    if (this.lane.scheduler.isClogged) void this.upkeep.lookFurther();
    if (this.source.unacked > 0) return;
    clearInterval(this.upkeepTimer);
    this.upkeepTimer = undefined;
  }
}
