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
import { Session, type Lane } from './session';

const RESUBSCRIBE_WAIT = 250;

export type QueueState = 'consuming' | 'holding' | 'paused' | 'disconnected' | 'idle';

export interface ConsumerStatus {
  state: QueueState;
  /** Why it is holding or disconnected. */
  reason?: string;
  /** When the hold began. */
  since?: string;
  unacked: number;
}

/** Keeps one queue consumed, whatever happens to the channel, the queue or the broker. */
export class Consumer {
  private readonly lane: Lane;
  private readonly trouble: Trouble;
  private readonly loop: Loop;
  private session: Session | undefined;
  private markStarted: () => void = () => undefined;

  constructor(
    readonly plan: QueuePlan,
    pipeline: Pipeline,
    private readonly broker: Broker,
    replays: ReplayOutcomes,
    config: Config,
  ) {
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
    this.loop = new Loop(RESUBSCRIBE_WAIT, this.trouble, (stopped) =>
      this.consume(stopped).finally(this.markStarted),
    );
  }

  get tally(): Readonly<Tally> {
    return this.lane.exits.tally;
  }

  get status(): ConsumerStatus {
    const { session } = this;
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
    return this.loop.stop();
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

  private async consume(stopped: AbortSignal): Promise<void> {
    await this.lane.exits.declare();
    const ownership = await this.declare();
    const session = new Session(this.lane, await this.broker.consuming.channel(), ownership);
    try {
      await session.run(stopped, () => {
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

  private async declare(): Promise<Ownership> {
    const { declaration } = this.plan;
    return declaration ? this.broker.topology.ensureQueue(declaration) : 'foreign';
  }
}
