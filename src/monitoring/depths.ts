import { Injectable } from '@nestjs/common';
import { Catalogue } from '../catalogue/catalogue';
import type { QueuePlan } from '../catalogue/queue-plan';
import type { QueueStatus } from '../catalogue/status';
import { Causes, type OpenDeadLetters } from '../dead-letters/browse/causes';
import { ConsumerSupervisor } from '../delivery/consumer-supervisor';
import { countParked, lifeOfCounts, NOTHING_PARKED } from '../parked/counts';
import { countWithPriority } from '../parked/priorities';
import { Broker } from '../platform/broker/broker';
import { Shared } from '../platform/concurrency/shared';
import { within } from '../platform/concurrency/time';
import { Database } from '../platform/database/database';

/** Every look at a server gets this long, side by side, so that `/health` answers within 2 s. */
export const PROBE_TIMEOUT = 1200;

/** A count that cannot be read is null. */
export type QueueDepths = QueueStatus &
  Record<
    'ready' | 'retrying' | 'deadLetters' | 'locked' | 'delayed' | 'waitingGroups',
    number | null
  > & { groupsWaitSince?: string; stuck?: number; stuckReason?: string; withPriority?: number };

export interface CollectorDepths extends QueueStatus {
  /** Dead letters still in the broker. */
  ready: number | null;
}

export interface AllDepths {
  depths: Record<string, QueueDepths>;
  collectors: Record<string, CollectorDepths>;
}

@Injectable()
export class Depths {
  private readonly readyCounts = new Map<string, Shared<number>>();
  private readonly openCounts = new Shared(() => this.causes.openByQueue());
  private readonly parkedCounts = new Shared(() => countParked(this.database), lifeOfCounts);
  private readonly priorityCounts = new Shared(() => countWithPriority(this.database));

  constructor(
    private readonly consumers: ConsumerSupervisor,
    private readonly catalogue: Catalogue,
    private readonly broker: Broker,
    private readonly database: Database,
    private readonly causes: Causes,
  ) {}

  async read(): Promise<AllDepths> {
    const collecting = this.consumers.all
      .filter(({ plan }) => plan.role === 'collect')
      .map(
        async (consumer) =>
          [
            consumer.plan.name,
            { ready: await orNull(this.readyIn(consumer.plan.name)), ...consumer.status },
          ] as const,
      );
    const [queues, collectors] = await Promise.all([
      this.of(this.catalogue.queues),
      Promise.all(collecting),
    ]);
    return {
      depths: Object.fromEntries(queues.map(([{ name }, depths]) => [name, depths])),
      collectors: Object.fromEntries(collectors),
    };
  }

  of(queues: QueuePlan[]): Promise<[QueuePlan, QueueDepths][]> {
    return Promise.all(
      queues.map(async (plan): Promise<[QueuePlan, QueueDepths]> => [plan, await this.ofOne(plan)]),
    );
  }

  async ofOne(plan: QueuePlan): Promise<QueueDepths> {
    const { name, settings } = plan;
    const [ready, retrying, open, allParked, withPriority] = await Promise.all([
      orNull(this.readyIn(name)),
      orNull(this.retryingFor(plan)),
      this.openDeadLetters(),
      orNull(this.parkedCounts.get()),
      settings.fifo ? orNull(this.priorityCounts.get()) : null,
    ]);
    const parked = allParked && (allParked.get(name) ?? NOTHING_PARKED);
    // Retries and most of a FIFO queue are in PostgreSQL, so the broker's part alone would mislead.
    const sum = (inBroker: number | null, inTable: number | undefined): number | null =>
      inBroker === null || inTable === undefined ? null : inBroker + inTable;
    return {
      ready: sum(ready, parked?.ready ?? (settings.fifo ? undefined : 0)),
      retrying: sum(retrying, parked?.retrying),
      deadLetters: open && (open.get(name)?.count ?? 0),
      // What a standard queue's target has taken from the table is counted under `unacked`.
      locked: parked && (plan.target && !settings.fifo ? 0 : parked.locked),
      delayed: parked && parked.delayed,
      waitingGroups: parked && parked.waitingGroups,
      groupsWaitSince: parked?.groupsWaitSince ?? undefined,
      stuck: parked?.stuckReason ? parked.stuck : undefined,
      stuckReason: parked?.stuckReason ?? undefined,
      withPriority: withPriority?.get(name),
      ...this.consumers.statusOf(name),
    };
  }

  async openDeadLetters(): Promise<Map<string | null, OpenDeadLetters> | null> {
    const rows = await orNull(this.openCounts.get());
    return rows && new Map(rows.map((row) => [row.queue, row]));
  }

  private async retryingFor(plan: QueuePlan): Promise<number> {
    let total = 0;
    for (const name of this.catalogue.records.waitQueuesOf(plan.name))
      total += await this.readyIn(name);
    return total;
  }

  private readyIn(queue: string): Promise<number> {
    let count = this.readyCounts.get(queue);
    count ??= new Shared(async () => (await this.broker.topology.inspect(queue))?.ready ?? 0);
    this.readyCounts.set(queue, count);
    return count.get();
  }
}

function orNull<Value>(probe: Promise<Value>): Promise<Value | null> {
  return within(PROBE_TIMEOUT, probe).catch(() => null);
}
