import { SECOND } from '../common/duration';
import type { Scheduler } from '../policy/hold/scheduler';
import type { Delivery } from './delivery';
import type { Source } from './sources/source';

const PROBES_BEFORE_LOOKING_FURTHER = 5;
const LAP_INTERVAL = 30 * SECOND;
/** The newest quarter stays in hand, so that untried messages get their probe. */
const SHARE_PASSED_OVER = 0.75;
/** While others get through, few go at first: only those that stay in hand can be convicted. */
const FIRST_STEP = 8;

/** Keeps a hold from hiding good messages behind bad ones. */
export class LookFurther {
  private lap = { outageSince: 0, startedAt: 0, ready: 0, toPass: 0, step: 0 };
  private isLooking = false;

  constructor(private readonly scheduler: Scheduler<Delivery>) {}

  /**
   * If every probe fails, the messages in hand may all be bad, with good ones behind them. They go
   * to the tail until the queue has come round once. That is repeated when more arrive, and
   * otherwise seldom, since in a real outage it only churns.
   */
  async in(source: Source | undefined): Promise<void> {
    const { outage, isClogged } = this.scheduler;
    if (!source || !outage?.failure.mayBeMessage) return;
    if (!isClogged && outage.failedProbes < PROBES_BEFORE_LOOKING_FURTHER) return;
    if (this.isLooking) return;
    this.isLooking = true;
    const ready = await source.ready().catch(() => undefined);
    this.isLooking = false;
    if (ready === undefined || this.scheduler.outage?.since !== outage.since) return;

    const now = Date.now();
    const isNewOutage = this.lap.outageSince !== outage.since;
    if (isNewOutage || now - this.lap.startedAt > LAP_INTERVAL || ready > this.lap.ready) {
      const step = isNewOutage ? FIRST_STEP : this.lap.step;
      this.lap = { outageSince: outage.since, startedAt: now, ready, toPass: ready, step };
    }
    const most = Math.ceil(source.unacked * SHARE_PASSED_OVER);
    const count = Math.min(this.lap.toPass, most, isClogged ? this.lap.step : Infinity);
    this.lap.step *= 2;
    for (const delivery of this.scheduler.remove((item) => item.source === source, count)) {
      this.lap.toPass--;
      delivery.sendToTail();
    }
  }
}
