import { setTimeout as sleep } from 'node:timers/promises';
import { ConflictException, Injectable, UnprocessableEntityException } from '@nestjs/common';
import { Catalogue } from '../../catalogue/catalogue';
import { type QueuePlan } from '../../catalogue/queue-plan';
import { SECOND } from '../../common/duration';
import { PurgedReplays } from '../../dead-letters/replay/purged-replays';
import { countRows } from '../../parked/counts';
import { forgetRepeats, lockGroups } from '../../parked/groups';
import { purgeParked } from '../../parked/settle';
import { audit } from '../../platform/audit/audit';
import { Broker } from '../../platform/broker/broker';
import { pauseMarker } from '../../platform/broker/layout';
import { sureCount } from '../../platform/broker/sure-count';
import { Database, type Sql } from '../../platform/database/database';
import { TopologyChanges, refuseIfFixed, type Layout } from './topology-changes';
import { isOurKind } from './dead-letter-queues';

/** Every instance reads the queues twice a second. */
const NEWS_REACHES_ALL = SECOND;
const SLOW_INSTANCE_WAIT = 10 * SECOND;
/** A queue whose delete was cut short comes back after this. */
const WITHDRAWAL = '30 seconds';

/** Purges and deletes queues. Without `force`, neither destroys a message. */
@Injectable()
export class QueueRemoval {
  constructor(
    private readonly changes: TopologyChanges,
    private readonly catalogue: Catalogue,
    private readonly broker: Broker,
    private readonly database: Database,
    private readonly purgedReplays: PurgedReplays,
  ) {}

  /**
   * Its dead letters stay. Returns how many messages went with it. The queue is first withdrawn, so
   * that no instance sends to it any more, and then its messages are counted again.
   */
  async delete(queue: QueuePlan, force: boolean, who: string): Promise<number> {
    refuseIfFixed(queue);
    await this.withdraw(queue, force);
    try {
      await this.untilAllHaveHeard(queue);
      const why = `The queue of its replay was deleted by ${who}`;
      const isOurs = !(await foundInBroker(this.database, queue.name)).includes(queue.name);
      const taken =
        force && isOurs ? await this.purgedReplays.takeFromBroker(queue, why) : undefined;
      return await this.changes.exclusively(async (sql) => {
        await this.purgedReplays.reopen(sql, queue, why);
        const removed = (taken ?? 0) + (await this.destroy(sql, queue, force));
        await audit(sql, {
          who,
          action: 'queue.delete',
          subject: queue.name,
          details: { force, removed },
        });
        return removed;
      });
    } catch (error) {
      await this.database.query('UPDATE dlc.queues SET withdrawn_until = NULL WHERE name = $1', [
        queue.name,
      ]);
      await this.catalogue.records.read();
      throw error;
    }
  }

  /** Takes all that wait, are delayed or are locked. It cannot reach what a consumer has in hand. */
  async purge(queue: QueuePlan, force: boolean, who: string): Promise<number> {
    const { topology } = this.broker;
    const brokerQueues = [queue.name, ...this.catalogue.records.waitQueuesOf(queue.name)];
    if ((await this.countOrRefuse(this.database, queue, brokerQueues, force)) === 0) return 0;
    // The broker goes first, so that no connection and no lock is held while it answers.
    const why = `Its replay was purged by ${who}`;
    const taken = await this.purgedReplays.takeFromBroker(queue, why);
    let removed = taken ?? 0;
    for (const name of brokerQueues) {
      // It was emptied by reading. A purge now could destroy a newly arrived replay unnoticed.
      if (name === queue.name && taken !== undefined) continue;
      if (await topology.inspect(name))
        removed += (await topology.run((channel) => channel.purgeQueue(name))).messageCount;
    }
    return this.database.transaction(async (sql) => {
      await lockGroups(sql, queue.name);
      await this.purgedReplays.reopen(sql, queue, why);
      removed += await purgeParked(sql, queue.name);
      await audit(sql, { who, action: 'queue.purge', subject: queue.name, details: { removed } });
      return removed;
    });
  }

  private withdraw(queue: QueuePlan, force: boolean): Promise<void> {
    const { name, settings } = queue;
    return this.changes.make(
      undefined,
      (layout) => refuseIfUsed(name, layout),
      async (sql) => {
        const isOurs = !(await foundInBroker(sql, name)).includes(name);
        await this.countOrRefuse(sql, queue, isOurs ? [name] : [], force);
        // The broker does not count what its other consumers have in hand.
        const mustBeUnused = !force && !settings.fifo && isOurs;
        if (mustBeUnused && (await sureCount(this.broker.topology, name))?.consumers) {
          throw new ConflictException(
            `"${name}" has consumers, who may hold messages. Add force=true`,
          );
        }
        await sql.query(
          'UPDATE dlc.queues SET withdrawn_until = now() + $2::interval WHERE name = $1',
          [name, WITHDRAWAL],
        );
      },
    );
  }

  /** Each instance stops consuming the dead-letter queue when it learns of the withdrawal. */
  private async untilAllHaveHeard({ errors }: QueuePlan): Promise<void> {
    await sleep(NEWS_REACHES_ALL);
    const deadline = Date.now() + SLOW_INSTANCE_WAIT;
    while (Date.now() < deadline && (await this.broker.topology.inspect(errors.queue))?.consumers)
      await sleep(SECOND / 10);
  }

  private async destroy(sql: Sql, queue: QueuePlan, force: boolean): Promise<number> {
    const { name, errors } = queue;
    const { topology } = this.broker;
    if (this.catalogue.get(name)) throw new ConflictException(`"${name}" was made again meanwhile`);
    const found = await foundInBroker(sql, name);
    const isOurs = !found.includes(name);
    const removed = await this.countOrRefuse(sql, queue, isOurs ? [name] : [], force);
    if (isOurs) await topology.run((channel) => channel.deleteQueue(name));
    await topology.run((channel) => channel.deleteExchange(pauseMarker(name)));
    // Dead letters that are not collected yet are kept, for a queue of the same name to collect.
    if (!found.includes(errors.queue)) await this.deleteIfEmpty(errors.queue);

    await purgeParked(sql, name);
    await sql.query('DELETE FROM dlc.queue_stats WHERE queue = $1', [name]);
    await sql.query('DELETE FROM dlc.queues WHERE name = $1', [name]);
    if (queue.settings.fifo) await forgetRepeats(sql, name);
    return removed;
  }

  private async deleteIfEmpty(deadLetterQueue: string): Promise<void> {
    const { topology } = this.broker;
    if (!(await topology.inspect(deadLetterQueue))) return;
    // Version 0.1.0 did not record what it found in the broker, so the queue itself is asked too.
    if (!(await isOurKind(topology, deadLetterQueue))) return;
    const uncollected = await sureCount(topology, deadLetterQueue);
    if (uncollected?.ready === 0 && uncollected.consumers === 0)
      await topology.run((channel) => channel.deleteQueue(deadLetterQueue));
  }

  private async countOrRefuse(
    sql: Sql,
    queue: QueuePlan,
    brokerQueues: string[],
    force: boolean,
  ): Promise<number> {
    let count = await countRows(sql, queue.name);
    for (const name of brokerQueues)
      count += (await sureCount(this.broker.topology, name))?.ready ?? 0;
    if (count > 0 && !force)
      throw new ConflictException(
        `"${queue.name}" has ${count} messages. Add force=true to destroy them`,
      );
    return count;
  }
}

/** The queues that the broker had before this one was made over REST. They are someone else's. */
async function foundInBroker(sql: Sql, name: string): Promise<string[]> {
  const [row] = await sql.query<{ found: string[] }>(
    'SELECT found FROM dlc.queues WHERE name = $1',
    [name],
  );
  return row?.found ?? [];
}

function refuseIfUsed(name: string, { queues, exchanges }: Layout): void {
  const uses = [
    ...[...queues]
      .filter(([, { deadLetterQueue }]) => deadLetterQueue === name)
      .map(([user]) => `the deadLetterQueue of "${user}"`),
    ...[...exchanges]
      .filter(([, exchange]) => exchange.queues.includes(name))
      .map(([user]) => `bound to the exchange "${user}"`),
  ];
  if (uses.length > 0)
    throw new UnprocessableEntityException(`"${name}" is ${uses.join(' and ')}. Change that first`);
}
