import { setTimeout as sleep } from 'node:timers/promises';
import { progress } from '../progress';
import type { Rig } from '../rig/rig';
import { actionOf, type Action } from './actions';
import type { Fault } from './plan';

/** On RabbitMQ 3.10, a SIGKILL within 1.5 s of declaring a quorum queue can leave it dead. */
const SETTLING_TIME = 3000;
/** Any further, and on a slow machine the cluster's faults would all be left until last. */
const LOOK_AHEAD = 6;
const TIME_TO_UNDO = 4000;

/** Causes the planned faults. One whose subject is still suffering lets a later one go first. */
export class Storm {
  private readonly waiting: (Fault & Action)[];
  private readonly active = new Map<string, Promise<void>>();
  private readonly failures: unknown[] = [];
  private nextAt = Date.now() + SETTLING_TIME;

  constructor(
    private readonly faults: Fault[],
    rig: Rig,
  ) {
    this.waiting = faults.map((fault) => ({ ...fault, ...actionOf(fault, rig) }));
  }

  /** A guess, which reaches zero only when the last fault has been undone. */
  timeLeft() {
    const soonest = Math.max(this.nextAt - Date.now(), this.active.size > 0 ? TIME_TO_UNDO : 0);
    return this.waiting.reduce((sum, { gap }) => sum + gap, soonest);
  }

  /** Resolves when every fault has been undone. */
  async run() {
    const { waiting, active, failures } = this;
    await sleep(SETTLING_TIME);
    while (waiting.length > 0 && failures.length === 0) {
      const next = waiting.slice(0, LOOK_AHEAD).find(({ subject }) => !active.has(subject));
      if (!next) {
        await Promise.race(active.values());
        continue;
      }
      waiting.splice(waiting.indexOf(next), 1);
      this.nextAt = Date.now() + next.gap;
      active.set(
        next.subject,
        this.causeAndUndo(next)
          .catch((error: unknown) => void failures.push(error))
          .finally(() => active.delete(next.subject)),
      );
      await sleep(next.gap);
    }
    await Promise.all(active.values());
    if (failures.length > 0) throw failures[0];
  }

  private async causeAndUndo(fault: Fault & Action) {
    const label = `${this.faults.length - this.waiting.length}/${this.faults.length} ${fault.kind}`;
    // A long freeze does not drag on after the last fault.
    const duration = Math.min(fault.duration, this.timeLeft());
    const { victim, undo } = await fault.cause();
    progress(`${label}: ${victim}`);
    await sleep(duration);
    await undo();
    progress(`${label}: undone`);
  }
}
