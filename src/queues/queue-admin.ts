import { setTimeout as sleep } from 'node:timers/promises';
import { ConflictException, Injectable, UnprocessableEntityException } from '@nestjs/common';
import { audit, SYSTEM } from '../audit/audit';
import { Broker } from '../broker/broker';
import { BROKER_SETTINGS, pauseMarker, waitQueue } from '../broker/layout';
import { cannotChange } from '../broker/queue-facts';
import type { QueueSettings } from '../config/queue-settings';
import { sureCount } from '../broker/sure-count';
import { SECOND } from '../config/duration';
import { Keyring } from '../content/keyring';
import { Database, type Sql } from '../database/database';
import { Catalogue } from '../delivery/catalogue';
import { planQueue, type QueuePlan } from '../delivery/queue-plan';
import { forgetRepeats, lockGroups } from '../parked/groups';
import { Changes, checkNewName, refuseIfFixed, type Layout } from './changes';

/** Every instance reads the queues twice a second. */
const NEWS_REACHES_ALL = SECOND;
const SLOW_INSTANCE_WAIT = 10 * SECOND;

/** Makes, changes, purges and deletes queues. None is ever deleted in order to be changed. */
@Injectable()
export class QueueAdmin {
  constructor(
    private readonly changes: Changes,
    private readonly catalogue: Catalogue,
    private readonly broker: Broker,
    private readonly database: Database,
    private readonly keyring: Keyring,
  ) {}

  async put(name: string, settings: QueueSettings, who: string): Promise<void> {
    refuseIfFixed(this.catalogue.get(name));
    checkNewName(name);
    if (this.catalogue.isReserved(name))
      throw new ConflictException(`"${name}" is a dead-letter queue`);
    if (settings.encrypted && !this.keyring.canSeal)
      throw new UnprocessableEntityException('encrypted: set DLC_ENCRYPTION_KEYS first');

    const propose = ({ queues }: Layout): void => {
      const before = queues.get(name);
      const enforced = (
        settings.fifo ? ['fifo'] : Object.keys(BROKER_SETTINGS)
      ) as (keyof typeof BROKER_SETTINGS)[];
      const changed = enforced.filter(
        (setting) => before && (before[setting] ?? null) !== (settings[setting] ?? null),
      );
      if (changed.length > 0) throw new ConflictException(cannotChange(changed));
      queues.set(name, settings);
    };
    await this.changes.make(
      { who, action: 'queue.put', subject: name, details: settings },
      propose,
      async (sql) => {
        const { declaration, errors } = planQueue(name, 'api', settings);
        await this.broker.topology.ensureErrorRoute(errors);
        if ((await this.broker.topology.ensureQueue(declaration)) === 'foreign') {
          throw new ConflictException(
            `The broker has a queue "${name}" with other arguments. List it in the config file to use it as it is`,
          );
        }
        await sql.query(
          'INSERT INTO dlc.queues (name, settings) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET settings = $2',
          [name, JSON.stringify(settings)],
        );
      },
    );
  }

  /**
   * Its dead letters stay. Returns how many messages went with it. The queue is first withdrawn, so
   * that no instance sends to it any more, and only then counted for good.
   */
  async delete(queue: QueuePlan, force: boolean, who: string): Promise<number> {
    refuseIfFixed(queue);
    const { name, settings } = queue;
    const change = { who, action: 'queue.delete', subject: name, details: { force } };
    await this.changes.make(
      change,
      ({ queues, exchanges }) => {
        const users = [
          ...[...queues]
            .filter(([, other]) => other.deadLetterQueue === name)
            .map(([user]) => `the deadLetterQueue of "${user}"`),
          ...[...exchanges]
            .filter(([, { queues }]) => queues.includes(name))
            .map(([user]) => `bound to the exchange "${user}"`),
        ];
        if (users.length > 0)
          throw new UnprocessableEntityException(
            `"${name}" is ${users.join(' and ')}. Change that first`,
          );
      },
      async (sql) => {
        await this.countOrRefuse(sql, queue, force);
        // The broker does not count what its other consumers have in hand.
        if (!force && !settings.fifo && (await sureCount(this.broker.topology, name))?.consumers) {
          throw new ConflictException(
            `"${name}" has consumers, who may hold messages. Add force=true`,
          );
        }
        await sql.query('UPDATE dlc.queues SET settings = NULL WHERE name = $1', [name]);
      },
    );
    try {
      await this.untilAllHaveHeard(queue);
      return await this.database.transaction((sql) => this.destroy(sql, queue, force));
    } catch (error) {
      if (!this.catalogue.get(name)) await this.put(name, settings, SYSTEM);
      throw error;
    }
  }

  /** Takes all that wait, are delayed or are locked. It cannot reach what a consumer has in hand. */
  purge(queue: QueuePlan, force: boolean, who: string): Promise<number> {
    return this.database.transaction(async (sql) => {
      await lockGroups(sql, queue.name);
      if ((await this.countOrRefuse(sql, queue, force)) === 0) return 0;
      const [parked] = await sql.query<{ count: number }>(
        'WITH purged AS (DELETE FROM dlc.parked WHERE queue = $1 RETURNING 1) SELECT count(*)::int FROM purged',
        [queue.name],
      );
      let removed = parked?.count ?? 0;
      for (const name of this.brokerQueuesOf(queue)) {
        if (await this.broker.topology.inspect(name)) {
          removed += (await this.broker.topology.run((channel) => channel.purgeQueue(name)))
            .messageCount;
        }
      }
      await audit(sql, { who, action: 'queue.purge', subject: queue.name, details: { removed } });
      return removed;
    });
  }

  /** An instance that has heard of a withdrawal stops collecting the queue's dead letters. */
  private async untilAllHaveHeard({ errors }: QueuePlan): Promise<void> {
    await sleep(NEWS_REACHES_ALL);
    const deadline = Date.now() + SLOW_INSTANCE_WAIT;
    while (Date.now() < deadline && (await this.broker.topology.inspect(errors.queue))?.consumers)
      await sleep(SECOND / 10);
  }

  private async destroy(sql: Sql, queue: QueuePlan, force: boolean): Promise<number> {
    const { name, errors } = queue;
    const { topology } = this.broker;
    await this.changes.lock(sql);
    if (this.catalogue.get(name)) throw new ConflictException(`"${name}" was made again meanwhile`);
    const removed = await this.countOrRefuse(sql, queue, force);
    await topology.run((channel) => channel.deleteQueue(name));
    await topology.run((channel) => channel.deleteExchange(pauseMarker(name)));
    // Dead letters that are not collected yet are kept, for a queue of the same name to collect.
    const uncollected = await sureCount(topology, errors.queue);
    if (uncollected?.ready === 0 && uncollected.consumers === 0)
      await topology.run((channel) => channel.deleteQueue(errors.queue));

    await sql.query('DELETE FROM dlc.parked WHERE queue = $1', [name]);
    await sql.query('DELETE FROM dlc.queue_stats WHERE queue = $1', [name]);
    await sql.query('DELETE FROM dlc.queues WHERE name = $1', [name]);
    if (queue.settings.fifo) await forgetRepeats(sql, name);
    return removed;
  }

  private async countOrRefuse(sql: Sql, queue: QueuePlan, force: boolean): Promise<number> {
    const [parked] = await sql.query<{ count: number }>(
      'SELECT count(*)::int FROM dlc.parked WHERE queue = $1',
      [queue.name],
    );
    let count = parked?.count ?? 0;
    for (const name of this.brokerQueuesOf(queue))
      count += (await sureCount(this.broker.topology, name))?.ready ?? 0;
    if (count > 0 && !force)
      throw new ConflictException(
        `"${queue.name}" has ${count} messages. Add force=true to destroy them`,
      );
    return count;
  }

  private brokerQueuesOf(queue: QueuePlan): string[] {
    return [
      queue.name,
      ...[...this.catalogue.records.waitsOf(queue)].map((wait) => waitQueue(queue.name, wait).name),
    ];
  }
}
