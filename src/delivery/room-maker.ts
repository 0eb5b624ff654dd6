import { SECOND } from '../common/duration';
import type { Scheduler } from '../policy/hold/scheduler';
import type { Delivery } from './delivery';
import type { Source } from './sources/source';

const MOVED_AT_A_TIME = 250;

/** Keeps held messages from filling a consumer's hands while others wait behind them. */
export class RoomMaker {
  private nextLookAt = 0;
  /** The backlog when the queue last began to be gone through, and how much of it is left. */
  private lap = { ready: 0, left: 0 };

  constructor(private readonly scheduler: Scheduler<Delivery>) {}

  async look(sources: Source[]): Promise<void> {
    const { scheduler } = this;
    if (!scheduler.wantsOthers || Date.now() < this.nextLookAt) return;
    this.nextLookAt = Infinity;
    for (const source of sources) {
      const ready = await source.ready().catch(() => 0);
      if (ready > 0 && !source.takeMore()) this.moveAside(source, ready);
    }
    this.nextLookAt = Date.now() + (scheduler.breaker.outage ? SECOND : SECOND / 5);
  }

  /**
   * No more fit in hand. Messages that the target refuses while it takes others wait in PostgreSQL.
   * With none such it may be an outage, so the queue is only rotated, once round for each new backlog.
   */
  private moveAside(source: Source, ready: number): void {
    const { scheduler } = this;
    const refused = scheduler.remove(
      (delivery) => delivery.source === source && delivery.mayPark,
      MOVED_AT_A_TIME,
    );
    for (const delivery of refused) delivery.park();
    if (refused.length > 0) return;

    this.lap = { ready, left: ready > this.lap.ready ? ready : this.lap.left };
    const count = Math.min(this.lap.left, MOVED_AT_A_TIME, Math.ceil(source.unacked / 2));
    for (const delivery of scheduler.remove((waiting) => waiting.source === source, count)) {
      this.lap.left--;
      delivery.sendToTail();
    }
  }
}
