import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { Catalogue } from '../catalogue/catalogue';
import { IdleQueue } from '../catalogue/idle-queue';
import { planLanes, type LanePlan, type QueuePlan } from '../catalogue/queue-plan';
import type { QueueStatus } from '../catalogue/status';
import { SECOND } from '../common/duration';
import { Keyring } from '../message/content/keyring';
import { GroupActivity } from '../parked/activity';
import { checkParkable } from '../parked/groups';
import { Broker } from '../platform/broker/broker';
import { Shared } from '../platform/concurrency/shared';
import { atMost } from '../platform/concurrency/time';
import { Settings } from '../platform/config/settings';
import { Database } from '../platform/database/database';
import { Tallies } from '../platform/stats/tallies';
import type { Pipeline } from './batch';
import { Consumer } from './consumer';
import { DeadLettering } from './dead-lettering';
import { Handlers, type Handler } from './nest/handlers';
import { ReplayOutcomes } from './replay-outcomes';
import type { Surroundings } from './sources/open-source';

type Worker = Consumer | IdleQueue;

/** Runs what the catalogue calls for, and follows it as queues are made, changed and deleted. */
@Injectable()
export class Consumers implements OnApplicationBootstrap, OnModuleDestroy {
  /** Told how long each call of a target took. */
  onCall: ((queue: string, milliseconds: number) => void) | undefined;
  private readonly around: Surroundings;
  private readonly workers = new Map<string, Worker>();
  private handlersByName = new Map<string, Handler>();
  private changing: Promise<unknown> = Promise.resolve();
  private isRunning = false;

  constructor(
    { config }: Settings,
    broker: Broker,
    database: Database,
    catalogue: Catalogue,
    activity: GroupActivity,
    replays: ReplayOutcomes,
    deadLettering: DeadLettering,
    keyring: Keyring,
    tallies: Tallies,
    private readonly handlers: Handlers,
  ) {
    const parkable = new Shared(() => checkParkable(database));
    this.around = {
      config,
      broker,
      database,
      catalogue,
      activity,
      replays,
      deadLettering,
      keyring,
      tallies,
      parkable,
    };
  }

  get all(): Consumer[] {
    return [...this.workers.values()].filter((worker) => worker instanceof Consumer);
  }

  /** The consumer that delivers a queue's messages to its target. */
  of(queue: string): Consumer | undefined {
    return this.workers.get(`target ${queue}`) as Consumer | undefined;
  }

  statusOf(queue: string): QueueStatus {
    const parking = (this.workers.get(`park ${queue}`) as Consumer | undefined)?.status;
    if (parking && parking.state !== 'consuming') return parking;
    const target = this.of(queue)?.status;
    if (target) return target;

    const reason = (this.workers.get(`idle ${queue}`) as IdleQueue | undefined)?.problem;
    if (reason) return { state: 'disconnected', reason, unacked: 0 };
    const since = this.around.catalogue.records.pausedSince(queue);
    return { state: since ? 'paused' : 'idle', since, unacked: parking?.unacked ?? 0 };
  }

  async onApplicationBootstrap(): Promise<void> {
    const { broker, database, catalogue } = this.around;
    const { records } = catalogue;
    this.handlersByName = this.handlers.discover();
    catalogue.load(
      [...this.handlersByName.values()].flatMap(({ subscription }) => subscription.defaults ?? []),
    );
    records.afterEachRead(() => this.follow());
    records.holding = () =>
      this.all.filter(({ status }) => status.state === 'holding').map(({ plan }) => plan.name);

    // With both servers up, the queues exist by the time we say "ready". With either down, go on.
    await atMost(3 * SECOND, Promise.all([broker.start(), database.start()]));
    await atMost(SECOND, records.read());
    this.isRunning = true;
    this.follow();
    await this.settle();
  }

  /** Waits, briefly, for the latest changes to take effect. */
  async settle(): Promise<void> {
    await atMost(3 * SECOND, this.changing);
  }

  /** The first phase of shutdown, while the HTTP listener and both servers are still there. */
  async onModuleDestroy(): Promise<void> {
    this.isRunning = false;
    const stopped = Promise.all([...this.workers.values()].map((worker) => worker.stop()));
    await atMost(this.around.config.shutdownTimeout + 1.5 * SECOND, stopped);
  }

  private follow(): void {
    if (!this.isRunning) return;
    const { catalogue, config } = this.around;
    const wanted = new Map<string, LanePlan | QueuePlan>();
    for (const lane of planLanes(catalogue.queues, config))
      wanted.set(`${lane.role} ${lane.name}`, lane);
    for (const queue of catalogue.queues)
      if (!queue.target && !queue.settings.fifo) wanted.set(`idle ${queue.name}`, queue);

    const changes: Promise<void>[] = [];
    for (const [key, worker] of this.workers) {
      const plan = wanted.get(key);
      if (plan && queueOf(plan) === queueOf(worker.plan)) continue;
      this.workers.delete(key);
      changes.push(worker.stop());
    }
    for (const [key, plan] of wanted) {
      if (this.workers.has(key)) continue;
      const worker =
        'role' in plan
          ? new Consumer(plan, this.pipelineOf(plan), this.around)
          : new IdleQueue(plan, catalogue);
      this.workers.set(key, worker);
      changes.push(worker.start());
    }
    if (changes.length > 0) this.changing = Promise.all(changes);
    for (const consumer of this.all) consumer.followRecord();
  }

  private pipelineOf({ handler, role }: LanePlan): Pipeline {
    const pipeline = this.handlersByName.get(handler)?.pipeline;
    if (!pipeline) throw new Error(`No handler is named ${handler}`);
    if (role !== 'target') return pipeline;
    return (batch, deliveries) => {
      const start = performance.now();
      return pipeline(batch, deliveries).finally(() =>
        this.onCall?.(batch.queue, performance.now() - start),
      );
    };
  }
}

function queueOf(plan: LanePlan | QueuePlan): QueuePlan | undefined {
  if (!('role' in plan)) return plan;
  return plan.role === 'collect' ? undefined : plan.queue;
}
