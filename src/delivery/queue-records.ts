import { Injectable } from '@nestjs/common';
import { Broker } from '../broker/broker';
import { pauseMarker } from '../broker/layout';
import { ACCESS_REFUSED, replyCodeOf } from '../broker/topology';
import { SECOND } from '../config/duration';
import { Chore } from '../database/chore';
import { Database } from '../database/database';
import { scheduleOf } from '../policy/backoff';
import type { QueuePlan } from './queue-plan';

interface QueueRecord {
  name: string;
  paused: boolean;
  waits: number[];
}

/**
 * What all instances know about each queue, kept in PostgreSQL. A pause is also marked in the broker,
 * for an instance that starts while PostgreSQL is down.
 */
@Injectable()
export class QueueRecords extends Chore {
  private records: Map<string, QueueRecord> | undefined;
  private readonly unregistered: QueuePlan[] = [];
  private readonly listeners: (() => void)[] = [];
  private readonly marked = new Map<string, boolean>();
  private reads = 0;
  private appliedRead = 0;

  constructor(
    database: Database,
    private readonly broker: Broker,
  ) {
    super('Reading the state of queues', SECOND / 2, database);
  }

  register(plan: QueuePlan): void {
    this.unregistered.push(plan);
  }

  afterEachRead(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Undefined until PostgreSQL has been read once. */
  knownPause(queue: string): boolean | undefined {
    return this.records && (this.records.get(queue)?.paused ?? false);
  }

  async isPaused(queue: string): Promise<boolean> {
    return this.knownPause(queue) ?? this.broker.topology.hasExchange(pauseMarker(queue));
  }

  /** Those of today's settings and of all earlier ones. */
  waitsOf({ name, retry }: QueuePlan): Set<number> {
    return new Set([...scheduleOf(retry), ...(this.records?.get(name)?.waits ?? [])]);
  }

  async setPaused(queue: string, paused: boolean): Promise<void> {
    await this.database.query(
      'INSERT INTO dlc.queues (name, paused) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET paused = $2',
      [queue, paused],
    );
    await this.read();
  }

  /** A read that was overtaken by a later one is dropped, or a pause could seem to be undone. */
  async read(): Promise<void> {
    const read = ++this.reads;
    const rows = await this.database.query<QueueRecord>(
      'SELECT name, paused, waits FROM dlc.queues',
    );
    if (read < this.appliedRead) return;
    this.appliedRead = read;
    this.records = new Map(rows.map((row) => [row.name, row]));
    for (const listener of this.listeners) listener();
    void this.markPauses(rows);
  }

  protected async step(): Promise<boolean> {
    await this.read();
    for (const plan of [...this.unregistered]) {
      await this.database.query(
        `INSERT INTO dlc.queues AS queues (name, waits) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE
         SET waits = ARRAY(SELECT DISTINCT unnest(queues.waits || excluded.waits))`,
        [plan.name, [...this.waitsOf(plan)]],
      );
      this.unregistered.shift();
    }
    return false;
  }

  private async markPauses(rows: QueueRecord[]): Promise<void> {
    for (const { name, paused } of rows) {
      if (this.marked.get(name) === paused || this.broker.problem) continue;
      this.marked.set(name, paused);
      const marker = pauseMarker(name);
      await this.broker.topology
        .run<unknown>((channel) =>
          paused ? channel.assertExchange(marker, 'fanout') : channel.deleteExchange(marker),
        )
        .catch(
          (error: unknown) => replyCodeOf(error) === ACCESS_REFUSED || this.marked.delete(name),
        );
    }
  }
}
