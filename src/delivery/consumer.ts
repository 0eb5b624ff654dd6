import type { LanePlan, QueuePlan } from '../catalogue/queue-plan';
import type { QueueStatus } from '../catalogue/status';
import { emptyTally, type Tally } from '../platform/stats/tallies';
import { Scheduler } from '../policy/hold/scheduler';
import type { Pipeline } from './batch';
import type { Delivery } from './delivery';
import { Dispatcher } from './dispatcher';
import { Feed, type Standstill } from './feed';
import type { Lane } from './session';
import { BrokerSource } from './sources/broker-source';
import { openDeadLetterQueue, openForParking, type Surroundings } from './sources/open-source';
import { ParkedSource } from './sources/parked-source';
import { PausedQueue } from './sources/paused-queue';
import type { Source } from './sources/source';

const PAUSED: Standstill = { state: 'paused' };

/** Takes one queue's messages to one handler. */
export class Consumer {
  private readonly lane: Lane;
  /** The first gives the queue its state. A standard queue's target has a second, for its retries. */
  private readonly feeds: [Feed, ...Feed[]];
  private isPaused = false;

  constructor(
    readonly plan: LanePlan,
    pipeline: Pipeline,
    private readonly around: Surroundings,
  ) {
    const { keyring, config, tallies } = around;
    const scheduler = new Scheduler<Delivery>(plan.limits);
    this.lane = {
      plan,
      config,
      keyring,
      scheduler,
      dispatcher: new Dispatcher(plan.name, scheduler, pipeline),
      // Only what goes to a target counts in a queue's statistics.
      tally: plan.role === 'target' ? tallies.of(plan.name) : emptyTally(),
    };
    this.feeds = this.makeFeeds();
  }

  get tally(): Readonly<Tally> {
    return this.lane.tally;
  }

  get status(): QueueStatus {
    const unacked = this.feeds.reduce((sum, feed) => sum + feed.unacked, 0);
    if (this.isPaused) {
      const since = this.around.catalogue.records.pausedSince(this.plan.name);
      return { state: 'paused', since, unacked };
    }
    const [main] = this.feeds;
    if (!main.session) return { ...main.whyNot, unacked };

    const sessions = this.feeds.flatMap(({ session }) => session ?? []);
    const { outage } = this.lane.scheduler;
    if (outage && sessions.some(({ hasMessages }) => hasMessages)) {
      const since = new Date(outage.since).toISOString();
      return { state: 'holding', reason: outage.failure.summary, since, unacked };
    }
    const reason = sessions.find(({ source }) => source.problem)?.source.problem;
    return reason ? { state: 'holding', reason, unacked } : { state: 'consuming', unacked };
  }

  /** The messages in hand that the target has failed. */
  get held(): Delivery[] {
    return [...this.lane.dispatcher.inFlight, ...this.lane.scheduler.waiting].filter(
      ({ heldFor, isAbandoned }) => heldFor && !isAbandoned,
    );
  }

  /** Resolves once the first try has ended, either way. */
  async start(): Promise<void> {
    await Promise.all(this.feeds.map((feed) => feed.start()));
  }

  async stop(): Promise<void> {
    await Promise.all(this.feeds.map((feed) => feed.stop()));
  }

  /** Pauses or resumes, if the queue's record says otherwise than what it is doing. */
  followRecord(): void {
    if (this.plan.role === 'target')
      this.setPaused(this.around.catalogue.records.knownPause(this.plan.name) ?? this.isPaused);
  }

  /** Dead-letters a held message. One that is being tried just now gets to finish that try. */
  giveUpOn(messageId: string, who: string): boolean {
    const matches = this.held.filter(({ id }) => id === messageId);
    for (const delivery of matches) delivery.condemnedBy = who;
    for (const delivery of this.lane.scheduler.remove((waiting) => matches.includes(waiting)))
      delivery.giveUp();
    return matches.length > 0;
  }

  private makeFeeds(): [Feed, ...Feed[]] {
    const { plan, lane, around } = this;
    const main = (open: () => Promise<Source | Standstill>): Feed =>
      new Feed(`${plan.name} is not consumed`, lane, open);
    if (plan.role === 'collect') return [main(() => openDeadLetterQueue(plan, lane, around))];
    if (plan.role === 'park') return [main(() => openForParking(plan, around))];

    const { queue } = plan;
    const fromDatabase = (): Promise<Source | Standstill> => this.openParked(queue);
    if (queue.settings.fifo) return [main(fromDatabase)];
    const paused = new PausedQueue(around.catalogue.exitsOf(queue), around.broker, lane.tally);
    return [
      main(() => this.openQueue(queue, paused)),
      new Feed(`Retries of ${plan.name} are not read`, lane, fromDatabase),
    ];
  }

  private async openParked(queue: QueuePlan): Promise<Source | Standstill> {
    this.around.database.assertOpen();
    return (await this.readPause())
      ? PAUSED
      : new ParkedSource(queue, this.plan.limits, this.around);
  }

  private async openQueue(queue: QueuePlan, paused: PausedQueue): Promise<Source | Standstill> {
    const { broker, catalogue } = this.around;
    const exits = catalogue.exitsOf(queue);
    const afterReturns = await exits.declare();
    if (await this.readPause()) {
      await paused.keepAlive(afterReturns !== 'nothing');
      return PAUSED;
    }
    paused.resumed();
    const channel = await broker.consuming.channel();
    return new BrokerSource(this.plan, channel, afterReturns, { ...this.around, exits });
  }

  private async readPause(): Promise<boolean> {
    this.setPaused(await this.around.catalogue.records.isPaused(this.plan.name));
    return this.isPaused;
  }

  private setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    for (const feed of this.feeds) feed.reopen();
  }
}
