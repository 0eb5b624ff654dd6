import { planQueue, type QueuePlan } from '../../catalogue/queue-plan';
import type { QueueSettings } from '../../platform/config/queue-settings';
import { createDataSource, NO_TABLES } from '../../platform/database/data-source';

/** The queues that were made over REST. None before the first start, or if the database is out. */
export async function readApiQueues(url: string): Promise<QueuePlan[]> {
  const source = createDataSource(url, NO_TABLES, 1);
  try {
    await source.initialize();
    const rows = await source.query<{ name: string; settings: QueueSettings }[]>(
      'SELECT name, settings FROM dlc.queues WHERE settings IS NOT NULL ORDER BY name',
    );
    return rows.map(({ name, settings }) => planQueue(name, 'api', settings));
  } catch {
    // The check of the database says what is wrong with it.
    return [];
  } finally {
    if (source.isInitialized) await source.destroy();
  }
}
