import { Injectable } from '@nestjs/common';
import { audit } from '../audit/audit';
import { Broker } from '../broker/broker';
import { pauseMarker } from '../broker/layout';
import { ACCESS_REFUSED, replyCodeOf } from '../broker/topology';
import { SECOND } from '../config/duration';
import type { QueueSettings } from '../config/queue-settings';
import { Chore } from '../database/chore';
import { iso } from '../database/parameters';
import { Database, type Sql } from '../database/database';
import { brokerWaitsOf, type QueuePlan } from './queue-plan';

interface QueueRecord {
  name: string;
  pausedAt: string | null;
  isHeld: boolean | null;
  waits: number[];
  settings: QueueSettings | null;
}

export interface ExchangeRecord {
  name: string;
  queues: string[];
  fromConfig: boolean;
}

/**
 * What all instances know about each queue and exchange, kept in PostgreSQL. A pause is also marked in the broker,
 * for an instance that starts while PostgreSQL is down.
 */
@Injectable()
export class QueueRecords extends Chore {
  /** Names the queues that this instance is holding. */
  holding: () => string[] = () => [];
  exchanges: ExchangeRecord[] = [];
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

  /** The queues that were made over REST. */
  get made(): { name: string; settings: QueueSettings }[] {
    return [...(this.records?.values() ?? [])].flatMap(({ name, settings }) =>
      settings ? { name, settings } : [],
    );
  }

  register(plan: QueuePlan): void {
    this.unregistered.push(plan);
  }

  afterEachRead(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Undefined until PostgreSQL has been read once. */
  knownPause(queue: string): boolean | undefined {
    return this.records && this.pausedSince(queue) !== undefined;
  }

  pausedSince(queue: string): string | undefined {
    return this.records?.get(queue)?.pausedAt ?? undefined;
  }

  async isPaused(queue: string): Promise<boolean> {
    return this.knownPause(queue) ?? this.broker.topology.hasExchange(pauseMarker(queue));
  }

  isHeldAnywhere(queue: string): boolean {
    return this.records?.get(queue)?.isHeld === true;
  }

  /** Those of today's settings and of all earlier ones. */
  waitsOf(plan: QueuePlan): Set<number> {
    return new Set([...brokerWaitsOf(plan), ...(this.records?.get(plan.name)?.waits ?? [])]);
  }

  async setPaused(queue: string, paused: boolean, who: string): Promise<void> {
    await this.database.transaction(async (sql) => {
      await sql.query(
        `INSERT INTO dlc.queues (name, paused_at) VALUES ($1, CASE WHEN $2 THEN now() END)
         ON CONFLICT (name) DO UPDATE SET paused_at = CASE WHEN $2 THEN coalesce(queues.paused_at, now()) END`,
        [queue, paused],
      );
      await audit(sql, { who, action: paused ? 'queue.pause' : 'queue.resume', subject: queue });
    });
    await this.read();
  }

  /** A read that was overtaken by a later one is dropped, or a pause could seem to be undone. */
  async read(sql: Sql = this.database): Promise<void> {
    const read = ++this.reads;
    const rows = await sql.query<QueueRecord>(
      `SELECT name, ${iso('paused_at')} AS "pausedAt", waits, held_until > now() AS "isHeld",
              CASE WHEN (withdrawn_until > now()) IS NOT TRUE THEN settings END AS settings
       FROM dlc.queues ORDER BY name`,
    );
    const exchanges = await sql.query<ExchangeRecord>(
      'SELECT name, queues, from_config AS "fromConfig" FROM dlc.exchanges ORDER BY name',
    );
    if (read < this.appliedRead) return;
    this.appliedRead = read;
    this.exchanges = exchanges;
    this.records = new Map(rows.map((row) => [row.name, row]));
    for (const listener of this.listeners) listener();
    void this.markPauses(rows);
  }

  protected async step(): Promise<boolean> {
    const holding = this.holding();
    if (holding.length > 0) {
      await this.database.query(
        "UPDATE dlc.queues SET held_until = now() + interval '1.5 s' WHERE name = ANY ($1)",
        [holding],
      );
    }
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
    for (const { name, pausedAt } of rows) {
      const paused = pausedAt !== null;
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
