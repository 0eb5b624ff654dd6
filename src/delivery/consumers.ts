import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { Broker } from '../broker/broker';
import { within } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { Settings } from '../config/settings';
import { Database } from '../database/database';
import { Consumer } from './consumer';
import { ReplayOutcomes } from './exits';
import { Handlers } from './handlers';
import { planQueues } from './queue-plan';
import { QueueRecords } from './queue-records';

/** Every queue that this instance consumes. */
@Injectable()
export class Consumers implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly byQueue = new Map<string, Consumer>();

  constructor(
    private readonly settings: Settings,
    private readonly broker: Broker,
    private readonly database: Database,
    private readonly handlers: Handlers,
    private readonly records: QueueRecords,
    private readonly replays: ReplayOutcomes,
  ) {}

  get all(): Consumer[] {
    return [...this.byQueue.values()];
  }

  /** The consumer of a queue that has a target. Dead-letter queues are not among them. */
  of(queue: string): Consumer | undefined {
    const consumer = this.byQueue.get(queue);
    return consumer?.plan.errors ? consumer : undefined;
  }

  async onApplicationBootstrap(): Promise<void> {
    const { broker, records, replays } = this;
    const { config } = this.settings;
    const handlers = this.handlers.discover();
    const declared = [...handlers.values()].flatMap(
      ({ subscription }) => subscription.defaults ?? [],
    );
    for (const plan of planQueues(config, declared)) {
      const handler = handlers.get(plan.handler);
      if (!handler) throw new Error(`No handler is named ${plan.handler}`);
      this.byQueue.set(
        plan.name,
        new Consumer(plan, handler.pipeline, { broker, records, replays, config }),
      );
      if (plan.errors) records.register(plan);
    }
    records.afterEachRead(() => this.all.forEach((consumer) => consumer.followRecord()));

    // With both servers up, the queues exist by the time we say "ready". With either down, go on.
    await Promise.all([broker.settle(), this.database.settle()]);
    await within(SECOND, records.read()).catch(() => undefined);
    await within(3 * SECOND, Promise.all(this.all.map((consumer) => consumer.start()))).catch(
      () => undefined,
    );
  }

  /** The first phase of shutdown, while the HTTP listener and both servers are still there. */
  async onModuleDestroy(): Promise<void> {
    const stopped = Promise.all(this.all.map((consumer) => consumer.stop()));
    await within(this.settings.config.shutdownTimeout + SECOND, stopped).catch(() => undefined);
  }
}
