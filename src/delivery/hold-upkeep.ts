import { START_AGAIN } from '../broker/intake';
import { SECOND } from '../config/duration';
import type { Scheduler } from '../policy/scheduler';
import type { Delivery } from './delivery';
import type { Source } from './source';

const PROBES_BEFORE_LOOKING_FURTHER = 5;
const LAP_INTERVAL = 30 * SECOND;
/** The newest quarter stays in hand, so that untried messages get their probe. */
const SHARE_PASSED_OVER = 0.75;
/** While others get through, few go at first: only those that stay in hand can be convicted. */
const FIRST_STEP = 8;

/** Keeps a hold from expiring at the broker, and from hiding good messages behind bad ones. */
export class HoldUpkeep {
  lastRenewalAt = 0;
  private lap = { outageSince: 0, startedAt: 0, ready: 0, toPass: 0, step: 0 };
  private isLooking = false;

  constructor(
    private readonly source: Source,
    private readonly scheduler: Scheduler<Delivery>,
  ) {}

  /**
   * The broker closes a channel that keeps a message unacked for too long, so old ones are handed
   * back. Handing back counts a delivery, which a foreign queue may limit, and forgets an id made
   * on receipt. In both cases a copy takes the message's place.
   */
  renew(maxAge: number): void {
    for (const delivery of this.scheduler.remove(({ isExpired }) => isExpired)) delivery.expire();

    const isForeign = this.source.limitsReturns;
    const isNearLimit = (delivery: Delivery): boolean =>
      isForeign && delivery.wasRedelivered && this.scheduler.outage !== undefined;
    const oldest = Date.now() - maxAge;
    const due = this.scheduler.remove(
      (delivery) => delivery.receivedAt < oldest || isNearLimit(delivery),
    );
    for (const delivery of due) {
      this.lastRenewalAt = Date.now();
      if (isForeign || mustKeepId(delivery)) delivery.sendToTail();
      else delivery.requeue();
    }
  }

  /** Where order is kept, all in hand go back together, by a new channel. */
  renewInOrder(maxAge: number): void {
    const [oldest] = this.scheduler.waiting;
    if (oldest && Date.now() - oldest.receivedAt > maxAge) void this.source.close(START_AGAIN);
  }

  /** Before the channel closes. */
  saveIds(): void {
    for (const delivery of this.scheduler.remove(mustKeepId)) delivery.sendToTail();
  }

  /**
   * If every probe fails, the messages in hand may all be bad, with good ones behind them. They go
   * to the tail until the queue has come round once. That is repeated when more arrive, and
   * otherwise seldom, since in a real outage it only churns.
   */
  async lookFurther(): Promise<void> {
    const { outage, isClogged } = this.scheduler;
    if (!outage?.failure.mayBeMessage) return;
    if (!isClogged && outage.failedProbes < PROBES_BEFORE_LOOKING_FURTHER) return;
    if (this.isLooking) return;
    this.isLooking = true;
    const ready = await this.source.ready().catch(() => undefined);
    this.isLooking = false;
    if (ready === undefined || this.scheduler.outage?.since !== outage.since) return;

    const now = Date.now();
    const isNewOutage = this.lap.outageSince !== outage.since;
    if (isNewOutage || now - this.lap.startedAt > LAP_INTERVAL || ready > this.lap.ready) {
      const step = isNewOutage ? FIRST_STEP : this.lap.step;
      this.lap = { outageSince: outage.since, startedAt: now, ready, toPass: ready, step };
    }
    const most = Math.ceil(this.source.unacked * SHARE_PASSED_OVER);
    const count = Math.min(this.lap.toPass, most, isClogged ? this.lap.step : Infinity);
    this.lap.step *= 2;
    for (const delivery of this.scheduler.remove(() => true, count)) {
      this.lap.toPass--;
      delivery.sendToTail();
    }
  }
}

/** A failed try may have reached the target all the same, under the id made on receipt. */
function mustKeepId(delivery: Delivery): boolean {
  return !delivery.message.idIsStored && delivery.heldFor !== undefined;
}
