import { ConflictException, Injectable } from '@nestjs/common';
import type { QueuePlan } from '../../catalogue/queue-plan';
import { ReplayOutcomes } from '../../delivery/replay-outcomes';
import { shareGroups } from '../../parked/groups';
import { removeParked, retimeLocks, type Claim } from '../../parked/settle';
import { ParkedWakeups } from '../../parked/wakeups';
import { Database } from '../../platform/database/database';
import { Observer } from '../../platform/stats/observer';
import { Sweeper } from '../sweep/sweeper';
import type { Settled } from './api';

const LOCK = /^(\d{1,18})\.([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/;

export function lockText({ id, lock }: Claim): string {
  return `${id}.${String(lock)}`;
}

/** Settles what REST receivers hold. Any instance can do it, whichever gave the lock. */
@Injectable()
export class Locks {
  constructor(
    private readonly database: Database,
    private readonly replays: ReplayOutcomes,
    private readonly wakeups: ParkedWakeups,
    private readonly sweeper: Sweeper,
    private readonly observer: Observer,
  ) {}

  async ack({ name, settings }: QueuePlan, locks: string[]): Promise<Settled> {
    const acked = await this.database.transaction(async (sql) => {
      if (settings.fifo) await shareGroups(sql, name);
      const { removed, replays } = await removeParked(sql, name, claimsOf(locks));
      await this.replays.resolveIn(sql, replays);
      return removed;
    });
    this.observer.of(name).settled('acked', acked.length);
    this.wakeups.announce(name);
    return settledOrStale(locks, acked);
  }

  async nack(queue: QueuePlan, locks: string[], delay: number): Promise<Settled> {
    const nacked = await retimeLocks(this.database, queue.name, claimsOf(locks), delay, true);
    // So that they come back at once, and not on the sweeper's next round.
    if (delay === 0) await this.sweeper.bringBack(queue, nacked.length).catch(() => undefined);
    return settledOrStale(locks, nacked);
  }

  async extend({ name }: QueuePlan, locks: string[], milliseconds: number): Promise<Settled> {
    const extended = await retimeLocks(this.database, name, claimsOf(locks), milliseconds);
    return settledOrStale(locks, extended);
  }
}

function claimsOf(locks: string[]): Claim[] {
  return [...new Set(locks)].flatMap((text) => {
    const [, id, lock] = LOCK.exec(text) ?? [];
    return id && lock ? { id, lock, onlyInTime: true } : [];
  });
}

function settledOrStale(locks: string[], settled: Claim[]): Settled {
  const done = new Set(settled.map(lockText));
  const stale = locks.filter((lock) => !done.has(lock));
  if (stale.length === 0) return { settled: done.size };
  const others = done.size > 0 ? '. The others are settled' : '';
  const message = `${stale.length} of ${locks.length} locks are stale: timed out, settled already, or not of this queue${others}`;
  throw new ConflictException({ message, more: { stale, settled: done.size } });
}
