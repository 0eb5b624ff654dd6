import type { Broker } from '../broker/broker';
import type { QueueDeclaration } from '../broker/layout';
import { ACCESS_REFUSED, replyCodeOf } from '../broker/topology';
import { Loop } from '../concurrency/loop';
import type { Config } from '../config/schema';
import type { Keyring } from '../content/keyring';
import type { Database } from '../database/database';
import { Trouble } from '../logging/trouble';
import type { GroupActivity } from '../parked/activity';
import { describeError } from '../policy/classify';
import { Scheduler } from '../policy/scheduler';
import { emptyTally, type Tallies, type Tally } from '../stats/tallies';
import type { Pipeline } from './batch';
import { BrokerSource } from './broker-source';
import type { Catalogue } from './catalogue';
import type { Delivery } from './delivery';
import { GroupSource } from './group-source';
import type { LanePlan } from './queue-plan';
import type { ReplayOutcomes } from './replay-outcomes';
import { Session, type Lane } from './session';
import { Settling } from './settling';
import type { Source } from './source';
import type { QueueStatus } from './status';

const RESUBSCRIBE_WAIT = 250;
/** The broker logs an error each time that we ask for a queue that is not there. */
const ABSENT_QUEUE_WAIT = 2000;

export interface Surroundings {
  broker: Broker;
  database: Database;
  catalogue: Catalogue;
  activity: GroupActivity;
  replays: ReplayOutcomes;
  keyring: Keyring;
  tallies: Tallies;
  config: Config;
}

/** Keeps one lane running, whatever happens to the channel, the queue or the servers. */
export class Consumer {
  private readonly lane: Lane;
  private readonly trouble: Trouble;
  private readonly loop: Loop;
  private session: Session | undefined;
  private isPaused = false;
  private isAbsent = false;
  /** Ends the current session, for a pause or for good. */
  private interruption = new AbortController();

  constructor(
    readonly plan: LanePlan,
    pipeline: Pipeline,
    private readonly around: Surroundings,
  ) {
    const { keyring, config, tallies } = around;
    this.lane = {
      plan,
      pipeline,
      config,
      keyring,
      scheduler: new Scheduler<Delivery>(plan.limits),
      settling: new Settling(plan.name),
      // Only what goes to a target counts in a queue's statistics.
      tally: plan.role === 'target' ? tallies.of(plan.name) : emptyTally(),
      wake: () => this.session?.wake(),
    };
    this.trouble = new Trouble(`${plan.name} is not consumed`);
    this.loop = new Loop(RESUBSCRIBE_WAIT, this.trouble, () => this.consume());
  }

  get tally(): Readonly<Tally> {
    return this.lane.tally;
  }

  get status(): QueueStatus {
    const { session } = this;
    if (this.isPaused) {
      const since = this.around.catalogue.records.pausedSince(this.plan.name);
      return { state: 'paused', since, unacked: session?.unacked ?? 0 };
    }
    if (this.isAbsent)
      return { state: 'idle', reason: 'waiting for the queue to exist', unacked: 0 };
    if (!session)
      return {
        state: 'disconnected',
        reason: this.trouble.current ?? 'starting',
        since: this.trouble.since,
        unacked: 0,
      };

    const { unacked } = session;
    const { outage } = this.lane.scheduler;
    if (outage && session.hasMessages) {
      const since = new Date(outage.since).toISOString();
      return { state: 'holding', reason: outage.failure.summary, since, unacked };
    }
    const reason = this.lane.settling.problem;
    return reason ? { state: 'holding', reason, unacked } : { state: 'consuming', unacked };
  }

  get held(): Delivery[] {
    return this.session?.held ?? [];
  }

  /** Resolves once the first try has ended, either way. */
  start(): Promise<void> {
    return this.loop.start();
  }

  /** Lets work in flight finish, within the shutdown time-out. The rest goes back to the queue. */
  stop(): Promise<void> {
    this.interruption.abort();
    return this.loop.stop();
  }

  /** Pauses or resumes, if the queue's record says otherwise than what it is doing. */
  followRecord(): void {
    const isPaused =
      this.plan.role === 'target' &&
      this.around.catalogue.records.knownPause(this.plan.name) === true;
    if (isPaused === this.isPaused) return;
    this.isPaused = isPaused;
    if (isPaused) this.interruption.abort();
    else this.loop.wake();
  }

  /** Dead-letters a held message. One that is being tried just now gets to finish that try. */
  giveUpOn(messageId: string, who: string): boolean {
    const matches = this.held.filter(({ id }) => id === messageId);
    for (const delivery of matches) delivery.condemnedBy = who;
    for (const delivery of this.lane.scheduler.remove((waiting) => matches.includes(waiting)))
      delivery.giveUp();
    return matches.length > 0;
  }

  /** Returns how long to rest before it is called again. */
  private async consume(): Promise<number> {
    const { signal } = (this.interruption = new AbortController());
    await this.around.catalogue.confirm(this.plan.name);
    const source = signal.aborted ? undefined : await this.openSource();
    if (!source) return ABSENT_QUEUE_WAIT;

    const session = new Session(this.lane, source);
    try {
      await session.run(signal, () => {
        this.session = session;
        this.loop.markWorking();
      });
      return 0;
    } catch (error) {
      if (replyCodeOf(error) !== ACCESS_REFUSED) throw error;
      throw new Error(`the account lacks the "read" right: ${describeError(error)}`, {
        cause: error,
      });
    } finally {
      this.session = undefined;
    }
  }

  /** Nothing while the queue is paused, or is someone else's and not there. */
  private async openSource(): Promise<Source | undefined> {
    const { plan } = this;
    const { broker, catalogue } = this.around;
    const parts = { ...this.around, settling: this.lane.settling };

    if (plan.role === 'collect') return this.openDeadLetterQueue(plan.declaration);

    const exits = catalogue.exitsOf(plan.queue);
    const readsGroups = plan.role === 'target' && plan.queue.settings.fifo;
    const ownership = readsGroups ? undefined : await exits.declare();
    this.isPaused = plan.role === 'target' && (await catalogue.records.isPaused(plan.name));
    if (this.isPaused) return undefined;
    if (readsGroups) return new GroupSource(plan, parts);
    return new BrokerSource(plan, await broker.consuming.channel(), ownership === 'foreign', {
      ...parts,
      exits,
    });
  }

  private async openDeadLetterQueue(declaration?: QueueDeclaration): Promise<Source | undefined> {
    const { plan } = this;
    const { broker, catalogue } = this.around;
    const ownership = declaration && (await broker.topology.ensureQueue(declaration));
    this.isAbsent = !ownership && !(await broker.topology.inspect(plan.name));
    if (this.isAbsent) return undefined;

    const parts = { ...this.around, settling: this.lane.settling, exits: undefined };
    const source = new BrokerSource(
      plan,
      await broker.consuming.channel(),
      ownership !== 'ours',
      parts,
    );
    // Being cancelled is the first sign that the queue was deleted.
    source.closed.addEventListener('abort', () => {
      for (const queue of catalogue.queues)
        if (queue.errors.queue === plan.name) catalogue.exitsOf(queue).distrustErrorRoute();
    });
    return source;
  }
}
