import { SECOND } from '../common/duration';
import { Loop } from '../platform/concurrency/loop';
import { Trouble, type Problem } from '../platform/logging/trouble';
import type { Catalogue } from './catalogue';
import type { Declarer } from './declarer';
import type { QueuePlan } from './queue-plan';

const DECLARE_EVERY = 5 * SECOND;

/** Keeps a standard queue with no target declared, as no consumer of ours is there to do it. */
export class IdleQueue {
  private readonly trouble: Trouble;
  private readonly loop: Loop;

  constructor(
    readonly plan: QueuePlan,
    catalogue: Catalogue,
    declarer: Declarer,
  ) {
    this.trouble = new Trouble(`${plan.name} cannot be used`);
    this.loop = new Loop(SECOND, this.trouble, async (stopped) => {
      await catalogue.confirm(plan.name);
      if (!stopped.aborted) await declarer.declare(plan);
      return DECLARE_EVERY;
    });
  }

  get problem(): Problem | undefined {
    return this.trouble.problem;
  }

  start(): Promise<void> {
    return this.loop.start();
  }

  stop(): Promise<void> {
    return this.loop.stop();
  }
}
