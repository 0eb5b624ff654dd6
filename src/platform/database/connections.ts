import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'pg';
import type { DataSource, QueryRunner } from 'typeorm';
import { sqlStateOf } from '../../policy/classify';
import { Semaphore } from '../concurrency/semaphore';
import { OutageError } from './statements';

export type Purpose = 'probe' | 'service' | 'target';

const TOO_MANY_CONNECTIONS = '53300';
/** Connections that are opened at the same moment can all be refused, though some would have fitted. */
const TRIES_WHEN_FULL = 4;
const WAIT_WHEN_FULL = 500;
/** Users' tables may be locked or slow, and must leave connections for leases, dead letters and the API. */
const TARGETS_SHARE = 0.75;

/**
 * Shares out the pool. Callers wait here for as long as the server is at work. The pool's own queue
 * is never used, as its time limit cannot tell a busy server from one that is down.
 */
export class Connections {
  private readonly limits: Record<Purpose, Semaphore[]>;
  private inUse = 0;

  constructor(
    private readonly source: DataSource,
    max: number,
  ) {
    // One is kept for the health probe, so that it does not wait behind a backlog.
    const shared = new Semaphore(max - 1);
    const forTargets = new Semaphore(Math.max(1, Math.floor((max - 1) * TARGETS_SHARE)));
    this.limits = { probe: [new Semaphore(1)], service: [shared], target: [forTargets, shared] };
  }

  async use<Value>(purpose: Purpose, work: (client: Client) => Promise<Value>): Promise<Value> {
    const places: (() => void)[] = [];
    const leave = (): void => {
      for (const giveBack of places) giveBack();
    };
    try {
      for (const limit of this.limits[purpose]) places.push(await limit.acquire());
      const [runner, client] = await this.connect(purpose);
      // If the work hangs, `SILENCE_TIMEOUT` closes its connection. Its place must be freed then
      // too.
      client.once('error', leave);
      this.inUse++;
      try {
        return await work(client);
      } finally {
        this.inUse--;
        client.off('error', leave);
        await runner.release();
      }
    } finally {
      leave();
    }
  }

  private async connect(purpose: Purpose): Promise<[QueryRunner, Client]> {
    for (let tries = 1; ; tries++) {
      const runner = this.source.createQueryRunner();
      try {
        return [runner, (await runner.connect()) as Client];
      } catch (error) {
        await runner.release();
        // PostgreSQL has no connection left for us. Wait for one of ours to become free.
        const isFull = sqlStateOf(error) === TOO_MANY_CONNECTIONS;
        if (isFull && (this.inUse > 0 || tries < TRIES_WHEN_FULL)) {
          await sleep(Math.random() * WAIT_WHEN_FULL);
          continue;
        }
        // Otherwise each caller in the line would wait for a time-out of its own, one after another.
        const failure = new OutageError(error);
        if (purpose !== 'probe')
          for (const limit of this.limits.target) limit.refuseWaiters(failure);
        throw failure;
      }
    }
  }
}
