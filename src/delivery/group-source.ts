import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { MAX_BYTES_IN_HAND } from '../broker/intake';
import type { Message } from '../broker/message';
import { Coalescer } from '../concurrency/coalescer';
import { atMost } from '../concurrency/time';
import { SECOND } from '../config/duration';
import type { Database } from '../database/database';
import type { GroupActivity } from '../parked/activity';
import { claimHeads, countDueHeads } from '../parked/claim';
import { shareGroups } from '../parked/groups';
import type { Parked } from '../parked/rows';
import { removeParked, retimeLocks, returnParked, type Claim, type Return } from '../parked/settle';
import type { LanePlan } from './queue-plan';
import type { ReplayOutcomes } from './replay-outcomes';
import type { Settling } from './settling';
import type { Source, Taken } from './source';

const LEASE = 10 * SECOND;
const RENEW_AFTER = 2 * SECOND;
/** Work stops well before the lease ends, or it could overlap with the next holder's. */
const GIVE_UP_AFTER = 7 * SECOND;
const ONE_AT_A_TIME = { size: 1000, concurrency: 1 };

type Leased = Taken & Parked;

interface Parts {
  database: Database;
  activity: GroupActivity;
  replays: ReplayOutcomes;
  settling: Settling;
}

/**
 * The first message of each group of a FIFO queue, under a lease. A group's next message is not due
 * until this one has left, so whatever the scheduler does, it cannot break the order.
 */
export class GroupSource implements Source {
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  readonly limitsReturns = false;
  private readonly lock = randomUUID();
  private readonly inHand = new Set<Leased>();
  private readonly acks = new Coalescer((taken: Leased[]) => this.removeAll(taken), ONE_AT_A_TIME);
  private readonly returns = new Coalescer(
    (returns: Return[]) => this.returnAll(returns),
    ONE_AT_A_TIME,
  );
  private readonly leaseTimer = setTimeout(
    () => void this.close(new Error('the lease could not be renewed in PostgreSQL')),
    GIVE_UP_AFTER,
  );
  private renewedAt = Date.now();
  private isTaking = true;

  constructor(
    private readonly plan: LanePlan,
    private readonly parts: Parts,
  ) {
    setMaxListeners(0, this.closed);
  }

  get unacked(): number {
    return this.inHand.size;
  }

  async start(onTaken: (taken: Taken) => void): Promise<void> {
    await this.take(onTaken);
    void this.keepTaking(onTaken).catch((error: unknown) => this.close(error));
  }

  stopTaking(): Promise<void> {
    this.isTaking = false;
    return Promise.resolve();
  }

  flush(): Promise<void> {
    return this.parts.settling.idle();
  }

  /** Gives back what is in hand, so that nobody has to wait for the lease to end. */
  async close(reason: unknown = new Error('stopped')): Promise<void> {
    if (this.closed.aborted) return;
    this.closing.abort(reason);
    clearTimeout(this.leaseTimer);
    await atMost(SECOND, retimeLocks(this.parts.database, this.plan.name, this.claims, 0, true));
  }

  async ready(): Promise<number> {
    return this.room > 0 ? 0 : countDueHeads(this.parts.database, this.plan.name);
  }

  ack(taken: Leased): void {
    this.settle(taken, () => this.acks.add(taken));
  }

  retry(taken: Leased, message: Message, wait: number): void {
    this.settle(taken, () => this.returns.add({ id: taken.id, lock: this.lock, message, wait }));
  }

  /** The sweeper takes it on to the error exchange. */
  deadLetter(taken: Leased, copy: Message): void {
    this.retry(taken, copy, 0);
  }

  requeue(taken: Leased): void {
    this.retry(taken, taken.message, 0);
  }

  /** Groups are taken longest waiting first, so this is the tail. */
  sendToTail(taken: Leased): void {
    this.requeue(taken);
  }

  /** How many more it may take. */
  private get room(): number {
    const bytes = [...this.inHand].reduce((sum, { message }) => sum + message.body.length, 0);
    return bytes > MAX_BYTES_IN_HAND / 2 ? 0 : this.plan.limits.prefetch - this.inHand.size;
  }

  private get claims(): Claim[] {
    return [...this.inHand].map(({ id }) => ({ id, lock: this.lock }));
  }

  private async keepTaking(onTaken: (taken: Taken) => void): Promise<void> {
    while (!this.closed.aborted) {
      const change = this.parts.activity.next(this.plan.name, AbortSignal.timeout(SECOND));
      if (Date.now() - this.renewedAt > RENEW_AFTER) {
        this.renewedAt = Date.now();
        if (this.inHand.size > 0)
          await retimeLocks(this.parts.database, this.plan.name, this.claims, LEASE);
        this.leaseTimer.refresh();
      }
      await this.take(onTaken);
      await change;
    }
  }

  private async take(onTaken: (taken: Taken) => void): Promise<void> {
    const { room } = this;
    if (!this.isTaking || room <= 0) return;
    for (const parked of await claimHeads(
      this.parts.database,
      this.plan.name,
      room,
      this.lock,
      LEASE,
    )) {
      // Whether an earlier holder died is not on record, so crashes are watched for on every run.
      const taken = { ...parked, wasRedelivered: true };
      this.inHand.add(taken);
      if (!this.closed.aborted) onTaken(taken);
    }
  }

  private settle(taken: Leased, step: () => Promise<unknown>): void {
    this.parts.settling.persist(step, this.closed, () => {
      this.inHand.delete(taken);
      this.parts.activity.announce(this.plan.name);
    });
  }

  private async removeAll(taken: Leased[]): Promise<undefined[]> {
    await this.parts.database.transaction(async (sql) => {
      await shareGroups(sql, this.plan.name);
      const { replays } = await removeParked(
        sql,
        this.plan.name,
        taken.map(({ id }) => ({ id, lock: this.lock })),
      );
      await this.parts.replays.resolveIn(sql, replays);
    });
    return taken.map(() => undefined);
  }

  private async returnAll(returns: Return[]): Promise<undefined[]> {
    await returnParked(this.parts.database, this.plan.name, returns);
    return returns.map(() => undefined);
  }
}
