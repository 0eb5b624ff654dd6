import type { ConsumerPlan } from '../catalogue/queue-plan';
import type { QueueStatus } from '../catalogue/status';
import { setDeadline } from '../message/expiry';
import { redact } from '../platform/logging/redact';
import { QueueObserver } from '../platform/stats/observer';
import type { TargetFailure } from '../policy/failure';
import { Scheduler, type Turn } from '../policy/hold/scheduler';
import type { Pipeline } from './batch';
import { Delivery, type DeliveryContext } from './delivery';
import { LookFurther } from './look-further';
import type { Source, Taken } from './sources/source';
import type { SourceOpener } from './sources/source-opener';
import { Subscription, type Subscriber } from './subscription';

const UPKEEP_INTERVAL = 100;

/**
 * Takes one queue's messages to one handler. Its subscriptions bring them in, the scheduler says which
 * go next, and `RetryInterceptor`, inside the pipeline, settles each one.
 */
export class Consumer implements Subscriber {
  readonly observer: QueueObserver;
  private readonly scheduler: Scheduler<Delivery>;
  private readonly context: DeliveryContext;
  /** The first gives the queue its state. A standard queue's target has a second, for its retries. */
  private readonly subscriptions: Subscription[];
  private readonly running = new Map<Turn<Delivery>, Promise<void>>();
  private readonly leaving = new WeakSet<Source>();
  private readonly lookFurther: LookFurther;
  private isPaused = false;
  private isWoken = false;
  private wakeTimer: NodeJS.Timeout | undefined;
  /** Runs only while messages are in hand, so that an idle queue costs nothing. */
  private upkeepTimer: NodeJS.Timeout | undefined;

  constructor(
    readonly plan: ConsumerPlan,
    private readonly pipeline: Pipeline,
    private readonly opener: SourceOpener,
  ) {
    const queue = plan.role === 'target' ? plan.queue : undefined;
    // Only what goes to a target counts in a queue's statistics.
    this.observer = queue ? opener.observer.of(plan.name) : new QueueObserver(plan.name);
    this.scheduler = new Scheduler(plan.limits);
    this.context = {
      scheduler: this.scheduler,
      keyring: opener.keyring,
      observer: this.observer,
      queue,
    };
    this.lookFurther = new LookFurther(this.scheduler);
    this.subscriptions = opener
      .waysToOpen(plan, this.observer, (isPaused) => this.setPaused(isPaused))
      .map(({ troubleName, open }) => new Subscription(troubleName, this, open));
  }

  get status(): QueueStatus {
    const unacked = this.subscriptions.reduce((sum, { unacked }) => sum + unacked, 0);
    if (this.isPaused) return { state: 'paused', unacked };
    const [main] = this.subscriptions;
    if (main && !main.source) return { ...main.whyNot, unacked };

    const { outage } = this.scheduler;
    if (outage && this.upkeepTimer) {
      const since = new Date(outage.since).toISOString();
      return { state: 'holding', reason: outage.failure.summary, since, unacked };
    }
    const reason = this.sources.find(({ problem }) => problem)?.problem;
    return reason ? { state: 'holding', reason, unacked } : { state: 'consuming', unacked };
  }

  /** The messages in hand that the target has failed. */
  get held(): Delivery[] {
    return [...this.inFlight, ...this.scheduler.waiting].filter(
      ({ heldFor, isAbandoned }) => heldFor && !isAbandoned,
    );
  }

  /** Resolves once the first try has ended, either way. */
  async start(): Promise<void> {
    await Promise.all(this.subscriptions.map((subscription) => subscription.start()));
  }

  async stop(): Promise<void> {
    const { shutdownTimeout } = this.opener.settings.config;
    await Promise.all(this.subscriptions.map((subscription) => subscription.stop(shutdownTimeout)));
  }

  setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    for (const subscription of this.subscriptions) subscription.reopen();
  }

  /** Dead-letters a held message. One that is being tried just now gets to finish that try. */
  giveUpOn(messageId: string, who: string): boolean {
    const matches = this.held.filter(({ id }) => id === messageId);
    for (const delivery of matches) delivery.condemnedBy = who;
    for (const delivery of this.scheduler.remove((waiting) => matches.includes(waiting)))
      delivery.giveUp();
    return matches.length > 0;
  }

  take(taken: Taken, source: Source): void {
    const { message } = taken;
    if (this.context.queue) setDeadline(message, this.context.queue.settings);
    if (message.isNew && !taken.wasRedelivered) this.observer.sent(message);
    if (this.leaving.has(source))
      return source.handBack(taken, message.journey.attempts.length > 0);

    this.observer.received();
    const delivery = new Delivery(taken, source, this.context);
    const { convicted, passedOver } = message.journey;
    if (convicted) this.scheduler.addConvicted(delivery);
    else if (passedOver) this.scheduler.addPassedOver(delivery, passedOver === 'failed');
    else this.scheduler.add(delivery);
    this.upkeepTimer ??= setInterval(() => this.keepUp(), UPKEEP_INTERVAL);
    this.wake();
  }

  forget(source: Source): void {
    this.scheduler.remove((delivery) => delivery.source === source);
    this.wake();
  }

  async letGo(source: Source, deadline: Promise<void>): Promise<void> {
    const isOfSource = (delivery: Delivery): boolean => delivery.source === source;
    this.leaving.add(source);
    const unstarted = this.scheduler.remove(isOfSource);
    const handingBack = source.stopTaking().then(() => {
      for (const delivery of unstarted) delivery.handBack();
    });
    const turns = [...this.running].flatMap(([{ items }, turn]) =>
      items.some(isOfSource) ? turn : [],
    );
    await Promise.race([deadline, Promise.all([handingBack, ...turns])]);
    for (const delivery of this.inFlight.filter(isOfSource)) delivery.handBack();
  }

  private get sources(): Source[] {
    return this.subscriptions.flatMap(({ source }) => source ?? []);
  }

  private get inFlight(): Delivery[] {
    return [...this.running.keys()].flatMap(({ items }) => items);
  }

  /** A batch is whatever has arrived once the socket has been read. */
  private wake(): void {
    if (!this.isWoken) setImmediate(() => this.dispatch());
    this.isWoken = true;
  }

  private dispatch(): void {
    this.isWoken = false;
    clearTimeout(this.wakeTimer);
    const now = Date.now();
    for (let turn; (turn = this.scheduler.next(now));) this.running.set(turn, this.run(turn));
    const { wakeAt } = this.scheduler;
    if (wakeAt < Infinity) this.wakeTimer = setTimeout(() => this.dispatch(), wakeAt - now);
  }

  private async run(turn: Turn<Delivery>): Promise<void> {
    const messages = turn.items.flatMap((delivery) => delivery.open() ?? []);
    const deliveries = turn.items.filter(({ result }) => result === undefined);
    const source = deliveries[0]?.source;
    const startedAt = performance.now();
    let bypass: unknown;
    try {
      const queue = this.plan.name;
      await (source && this.pipeline({ queue, messages, abandoned: source.closed }, deliveries));
    } catch (error) {
      bypass = error;
    }
    if (source) this.observer.attempted(performance.now() - startedAt);
    this.running.delete(turn);
    this.scheduler.finish(
      turn,
      (delivery) => (delivery.isAbandoned ? 'abandoned' : (delivery.result ?? unsettled(bypass))),
      Date.now(),
    );
    if (turn.items[0] && this.leaving.has(turn.items[0].source))
      for (const held of this.scheduler.remove(({ source }) => this.leaving.has(source)))
        held.handBack();
    if (turn.kind === 'probe') void this.lookFurther.in(this.sources[0]);
    this.wake();
  }

  /** Dead-letters what has expired in hand, and renews what has been unacked for too long. */
  private keepUp(): void {
    const { scheduler, sources } = this;
    for (const delivery of scheduler.remove(({ isExpired }) => isExpired)) delivery.open();
    for (const source of sources) {
      const isDue = source.renew(this.opener.settings.config.renewHoldAfter, !!scheduler.outage);
      const due = isDue && scheduler.remove((item) => item.source === source && isDue(item));
      for (const delivery of due ?? []) delivery.sendToTail();
    }
    if (scheduler.isClogged) void this.lookFurther.in(sources[0]);
    if (sources.some(({ unacked }) => unacked > 0)) return;
    clearInterval(this.upkeepTimer);
    this.upkeepTimer = undefined;
  }
}

/** Some other interceptor threw or answered by itself. That is no reason to ack or to give up. */
function unsettled(error: unknown): TargetFailure {
  const how = error === undefined ? 'returned' : `threw ${redact(error)}`;
  const summary = `Another interceptor ${how} before RetryInterceptor could settle the message`;
  return { fault: 'target', error: summary, summary, mayBeMessage: false };
}
