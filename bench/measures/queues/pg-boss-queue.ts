import { setTimeout as sleep } from 'node:timers/promises';
import PgBoss from 'pg-boss';
import type { Arena } from '../../harness/arena';
import { validSale } from '../../harness/messages';
import { BATCH, groupOf, GROUPS, idOf, WORKERS, type QueueClient } from './workload';

export interface PgBossSettings {
  /** Order needs this: two fetches from one queue skip each other's rows, and so overtake. */
  queueForEachWorker?: boolean;
  /** `singleton` lets one job of each key be active. */
  policy?: 'standard' | 'singleton';
  /** Adds an index in the order of a fetch, which otherwise sorts the whole backlog. */
  indexed?: boolean;
}

/** pg-boss as a library in the benchmark's process, with no priorities and no background work. */
export async function pgBossQueue(
  arena: Arena,
  { queueForEachWorker = false, policy = 'standard', indexed = false }: PgBossSettings,
): Promise<QueueClient> {
  const connectionString = arena.stage.databaseUrl;
  const boss = new PgBoss({ connectionString, max: WORKERS, supervise: false, schedule: false });
  boss.on('error', (error) => console.error(error));
  await boss.start();
  arena.stage.onClose(() => boss.stop({ graceful: false }));

  const nameOf = (worker: number) => `bench-${queueForEachWorker ? worker : 0}`;
  for (const name of new Set(Array.from({ length: WORKERS }, (_, worker) => nameOf(worker))))
    await boss.createQueue(name, { name, policy });
  if (indexed)
    await arena.rows("CREATE INDEX ON pgboss.job (name, created_on, id) WHERE state < 'active'");

  return {
    async send(worker, indexes) {
      await boss.insert(
        indexes.map((index) => ({
          name: nameOf(worker),
          id: idOf(index),
          data: { body: validSale(index) },
          singletonKey: policy === 'singleton' ? groupOf(index) : undefined,
        })),
      );
    },
    async receive(worker) {
      // Of several jobs of one key in a batch, `singleton` takes any one, so a batch must have no more.
      const batchSize = policy === 'singleton' ? GROUPS / WORKERS : BATCH;
      const options = { batchSize, priority: false };
      const jobs = await boss.fetch<{ body: string }>(nameOf(worker), options);
      if (jobs.length === 0) await sleep(5);
      // A fetch takes the oldest, and returns them in any order.
      return jobs
        .map(({ id, data }) => ({ id, body: data.body, lock: id }))
        .sort((a, b) => (a.id < b.id ? -1 : 1));
    },
    // An ack of ours keeps no row either, and `complete` would write one.
    async ack(worker, taken) {
      await boss.deleteJob(
        nameOf(worker),
        taken.map(({ lock }) => lock),
      );
    },
    async left() {
      return (await arena.row<{ count: number }>('SELECT count(*)::int FROM pgboss.job')).count;
    },
  };
}
