import type { Ownership, Topology } from '../broker/topology';
import { SECOND } from '../config/duration';
import type { Scheduler } from '../policy/scheduler';
import type { Delivery } from './delivery';

const PROBES_BEFORE_LOOKING_FURTHER = 5;
const LAP_INTERVAL = 30 * SECOND;
/** The newest quarter stays in hand, so that untried messages get their probe. */
const SHARE_PASSED_OVER = 0.75;

/** Keeps a hold from expiring at the broker, and from hiding good messages behind bad ones. */
export class HoldUpkeep {
  lastRenewalAt = 0;
  private lap = { outageSince: 0, startedAt: 0, ready: 0, toPass: 0 };
  private isLooking = false;

  constructor(
    private readonly queue: string,
    private readonly ownership: Ownership,
    private readonly scheduler: Scheduler<Delivery>,
    private readonly topology: Topology,
  ) {}

  /**
   * The broker closes a channel that keeps a message unacked for too long, so old ones are handed
   * back. Handing back counts a delivery, which a foreign queue may limit, and forgets an id made
   * on receipt. In both cases a copy takes the message's place.
   */
  renew(maxAge: number): void {
    const isForeign = this.ownership === 'foreign';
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

  /** Before the channel closes. */
  saveIds(): void {
    for (const delivery of this.scheduler.remove(mustKeepId)) delivery.sendToTail();
  }

  /**
   * If every probe fails, the messages in hand may all be bad, with good ones behind them. They go
   * to the tail until the queue has come round once. That is repeated when more arrive, and
   * otherwise seldom, since in a real outage it only churns.
   */
  async lookFurther(unacked: number): Promise<void> {
    const { outage } = this.scheduler;
    if (!outage?.failure.mayBeMessage || outage.failedProbes < PROBES_BEFORE_LOOKING_FURTHER)
      return;
    if (this.isLooking) return;
    this.isLooking = true;
    const queue = await this.topology.inspect(this.queue).catch(() => undefined);
    this.isLooking = false;
    if (!queue || this.scheduler.outage?.since !== outage.since) return;

    const { ready } = queue;
    const now = Date.now();
    const isStale =
      this.lap.outageSince !== outage.since || now - this.lap.startedAt > LAP_INTERVAL;
    if (isStale || ready > this.lap.ready) {
      this.lap = { outageSince: outage.since, startedAt: now, ready, toPass: ready };
    }
    const count = Math.min(this.lap.toPass, Math.ceil(unacked * SHARE_PASSED_OVER));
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
