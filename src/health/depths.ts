import { Injectable } from '@nestjs/common';
import { Broker } from '../broker/broker';
import { waitQueue } from '../broker/layout';
import { Shared } from '../concurrency/shared';
import { within } from '../concurrency/time';
import { DeadLetterStore } from '../dead-letters/dead-letter-store';
import type { Consumer, ConsumerStatus } from '../delivery/consumer';
import { Consumers } from '../delivery/consumers';
import { QueueRecords } from '../delivery/queue-records';

/** Every look at a server gets this long, side by side, so that `/health` answers within 2 s. */
export const PROBE_TIMEOUT = 1200;

/** A count that cannot be read is null. */
export interface QueueDepths extends ConsumerStatus {
  ready: number | null;
  retrying: number | null;
  /** Open, in PostgreSQL. */
  deadLetters: number | null;
}

export interface CollectorDepths extends ConsumerStatus {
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
  private readonly openCounts = new Shared(() => this.store.openCounts());

  constructor(
    private readonly consumers: Consumers,
    private readonly broker: Broker,
    private readonly records: QueueRecords,
    private readonly store: DeadLetterStore,
  ) {}

  async read(): Promise<AllDepths> {
    const open = orNull(this.openCounts.get());
    const rows = await Promise.all(
      this.consumers.all.map(async (consumer) => {
        const [ready, retrying] = await Promise.all([
          orNull(this.readyIn(consumer.plan.name)),
          orNull(this.retryingFor(consumer)),
        ]);
        return { consumer, ready, retrying, open: await open };
      }),
    );

    const all: AllDepths = { depths: {}, collectors: {} };
    for (const {
      consumer: { plan, status },
      ready,
      retrying,
      open,
    } of rows) {
      const deadLetters = open && (open.get(plan.name) ?? 0);
      if (plan.errors) all.depths[plan.name] = { ready, retrying, deadLetters, ...status };
      else all.collectors[plan.name] = { ready, ...status };
    }
    return all;
  }

  private async retryingFor({ plan }: Consumer): Promise<number> {
    let total = 0;
    for (const wait of plan.errors ? this.records.waitsOf(plan) : []) {
      total += await this.readyIn(waitQueue(plan.name, wait).name);
    }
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
