import { Injectable } from '@nestjs/common';
import { SECOND } from '../../common/duration';
import { ConsumerSupervisor } from '../../delivery/consumer-supervisor';
import { Instances } from '../../delivery/instances/instances';
import { hasLocks } from '../../parked/counts';
import { Broker } from '../../platform/broker/broker';
import { Database } from '../../platform/database/database';
import { allowance, type ReplayCounts } from '../../policy/replay-brake';
import type { Chunk } from './job-records';
import { LengthLimits } from './length-limits';

/** The backlog that a replay may put before someone else's consumer. */
const FOREIGN_BACKLOG = 500;
/** How many more replays may lack an outcome, since some are waiting for a retry. */
const MAX_RETRYING = 500;
const RECEIVER_MEMORY = 5 * SECOND;

/** How many replays a queue can be sent now, or a note that says why none. */
export type Room = number | string;

/** Keeps a replay from burying live traffic, and from feeding a queue that cannot deliver. */
@Injectable()
export class Destinations {
  private readonly lockSeenAt = new Map<string, number>();

  constructor(
    private readonly broker: Broker,
    private readonly consumers: ConsumerSupervisor,
    private readonly instances: Instances,
    private readonly database: Database,
    private readonly lengthLimits: LengthLimits,
  ) {}

  /** Why a replay to it would have to wait. */
  obstacleAt(queue: string): string | undefined {
    if (this.broker.obstacle) return this.broker.obstacle;
    const state = this.consumers.statusOf(queue).state;
    if (state === 'holding' || this.instances.isHeldElsewhere(queue)) return `${queue} is holding`;
    return state === 'paused' || state === 'disconnected' ? `${queue} is ${state}` : undefined;
  }

  async roomIn({ destination, ids }: Chunk, counts: ReplayCounts, trial: number): Promise<Room> {
    const room = await this.roomBesideTraffic(destination, counts, trial);
    if (typeof room === 'string') return room;
    const fitting = await this.lengthLimits.roomIn(destination, ids);
    return typeof fitting === 'string' ? fitting : Math.min(room, fitting);
  }

  private async roomBesideTraffic(
    queue: string,
    counts: ReplayCounts,
    trial: number,
  ): Promise<Room> {
    const obstacle = this.obstacleAt(queue);
    if (obstacle) return `Waiting: ${obstacle}`;
    const { ready = 0, consumers = 0 } = (await this.broker.topology.inspect(queue)) ?? {};
    const backlogNote = `Waiting: ${queue} has a backlog`;
    const consumer = this.consumers.of(queue);
    if (!consumer) {
      // With no consumer there is no traffic to bury, and with no queue each one is refused.
      if (consumers === 0 && !(await this.hasReceivers(queue))) return Infinity;
      return ready < FOREIGN_BACKLOG ? FOREIGN_BACKLOG - ready : backlogNote;
    }

    // With two rounds of batches queued at most, a live message does not wait long behind replays.
    const { batchSize, concurrency } = consumer.plan.limits;
    const window = 2 * batchSize * concurrency;
    const allowed = allowance(counts, trial, window * Math.max(consumers, 1) + MAX_RETRYING);
    if (allowed <= 0)
      return counts.succeeded + counts.failed < trial
        ? 'Waiting for the outcome of the trial'
        : 'Waiting for the outcomes of those sent';
    // Behind a live backlog that never ends, the job still trickles on.
    const trickle = counts.pending === 0 ? Math.ceil(window / 10) : 0;
    const room = Math.max(window - ready - consumer.status.unacked, trickle);
    return room > 0 ? Math.min(room, allowed) : backlogNote;
  }

  /** How many of a job's replays may still be waiting for the consumers of these queues, if not ours. */
  async foreignBacklogIn(queues: string[]): Promise<number> {
    if (this.broker.obstacle) return 0;
    let backlog = 0;
    for (const queue of queues.filter((name) => !this.consumers.of(name))) {
      const { ready = 0 } = (await this.broker.topology.inspect(queue)) ?? {};
      backlog += Math.min(ready, FOREIGN_BACKLOG);
    }
    return backlog;
  }

  /** Only their locks show REST receivers. They hold none between two batches, so we remember the last. */
  private async hasReceivers(queue: string): Promise<boolean> {
    if (await hasLocks(this.database, queue)) this.lockSeenAt.set(queue, Date.now());
    return Date.now() - (this.lockSeenAt.get(queue) ?? 0) < RECEIVER_MEMORY;
  }
}
