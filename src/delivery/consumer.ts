import type { Broker } from '../broker/broker';
import { ACCESS_REFUSED, replyCodeOf, type Ownership } from '../broker/topology';
import { Loop } from '../concurrency/loop';
import type { Config } from '../config/schema';
import { Trouble } from '../logging/trouble';
import { describeError } from '../policy/classify';
import { Scheduler } from '../policy/scheduler';
import type { Pipeline } from './batch';
import type { Delivery } from './delivery';
import { Exits, type ReplayOutcomes, type Tally } from './exits';
import type { QueuePlan } from './queue-plan';
import type { QueueRecords } from './queue-records';
import { Session, type Lane } from './session';

const RESUBSCRIBE_WAIT = 250;
/** The broker logs an error each time that we ask for a queue that is not there. */
const ABSENT_QUEUE_WAIT = 2000;

export type QueueState = 'consuming' | 'holding' | 'paused' | 'disconnected' | 'idle';

export interface ConsumerStatus {
  state: QueueState;
  /** Why it is holding or disconnected. */
  reason?: string;
  /** When the hold began. */
  since?: string;
  unacked: number;
}

export interface Surroundings {
  broker: Broker;
  records: QueueRecords;
  replays: ReplayOutcomes;
  config: Config;
}

/** Keeps one queue consumed, whatever happens to the channel, the queue or the broker. */
export class Consumer {
  private readonly lane: Lane;
  private readonly trouble: Trouble;
  private readonly loop: Loop;
  private session: Session | undefined;
  private isPaused = false;
  private isAbsent = false;
  /** Ends the current session, for a pause or for good. */
  private interruption = new AbortController();
  private markStarted: () => void = () => undefined;

  constructor(
    readonly plan: QueuePlan,
    pipeline: Pipeline,
    private readonly around: Surroundings,
  ) {
    const { broker, replays, config } = around;
    this.lane = {
      plan,
      pipeline,
      config,
      topology: broker.topology,
      scheduler: new Scheduler<Delivery>(plan.limits),
      exits: new Exits(plan, broker, replays),
      wake: () => this.session?.wake(),
    };
    this.trouble = new Trouble(`${plan.name} is not consumed`);
    this.loop = new Loop(RESUBSCRIBE_WAIT, this.trouble, () =>
      this.consume().finally(this.markStarted),
    );
  }

  get tally(): Readonly<Tally> {
    return this.lane.exits.tally;
  }

  get status(): ConsumerStatus {
    const { session } = this;
    if (this.isPaused) return { state: 'paused', unacked: session?.unacked ?? 0 };
    if (this.isAbsent)
      return { state: 'idle', reason: 'waiting for the queue to exist', unacked: 0 };
    if (!session) {
      return { state: 'disconnected', reason: this.trouble.current ?? 'starting', unacked: 0 };
    }
    const { unacked } = session;
    const { outage } = this.lane.scheduler;
    if (outage && session.hasMessages) {
      const since = new Date(outage.since).toISOString();
      return { state: 'holding', reason: outage.failure.summary, since, unacked };
    }
    const reason = this.lane.exits.problem;
    return reason ? { state: 'holding', reason, unacked } : { state: 'consuming', unacked };
  }

  get held(): Delivery[] {
    return this.session?.held ?? [];
  }

  /** Resolves once the first try has ended, either way. */
  start(): Promise<void> {
    return new Promise((resolve) => {
      this.markStarted = resolve;
      this.loop.start();
    });
  }

  /** Lets work in flight finish, within the shutdown time-out. The rest goes back to the queue. */
  stop(): Promise<void> {
    this.interruption.abort();
    return this.loop.stop();
  }

  /** Pauses or resumes, if the queue's record says otherwise than what it is doing. */
  followRecord(): void {
    const isPaused = this.around.records.knownPause(this.plan.name) === true;
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    if (isPaused) this.interruption.abort();
    else this.loop.wake();
  }

  /** Dead-letters a held message. One that is being tried just now gets to finish that try. */
  giveUpOn(messageId: string, who: string): boolean {
    const matches = this.held.filter(({ id }) => id === messageId);
    for (const delivery of matches) delivery.condemnedBy = who;
    for (const delivery of this.lane.scheduler.remove((waiting) => matches.includes(waiting))) {
      delivery.giveUp();
    }
    return matches.length > 0;
  }

  /** Returns how long to rest before it is called again. */
  private async consume(): Promise<number> {
    const { broker, records } = this.around;
    const { name, declaration, errors } = this.plan;
    this.interruption = new AbortController();
    const ownership = declaration ? await broker.topology.ensureQueue(declaration) : 'foreign';
    this.isAbsent = !declaration && !(await broker.topology.inspect(name));
    if (errors) {
      await this.lane.exits.declare();
      this.isPaused = await records.isPaused(name);
    }
    if (this.isAbsent || this.isPaused) return ABSENT_QUEUE_WAIT;
    await this.runSession(ownership);
    return 0;
  }

  private async runSession(ownership: Ownership): Promise<void> {
    const session = new Session(this.lane, await this.around.broker.consuming.channel(), ownership);
    try {
      await session.run(this.interruption.signal, () => {
        this.session = session;
        this.trouble.clear();
        this.markStarted();
      });
    } catch (error) {
      if (replyCodeOf(error) !== ACCESS_REFUSED) throw error;
      throw new Error(`the account lacks the "read" right: ${describeError(error)}`, {
        cause: error,
      });
    } finally {
      this.session = undefined;
    }
  }
}
