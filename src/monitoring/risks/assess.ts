import { z } from 'zod';
import type { ManagementApi } from '../../platform/broker/management/management-api';
import type { QueueSetup } from '../../platform/broker/management/queue-setup';
import { Routes } from '../../platform/broker/management/routes';
import type { Survey } from '../../platform/broker/management/survey';
import { hasForeignRoute } from './dead-lettering';
import { risksOf, type QueueRisk } from './queue-risks';
import type { UsedQueue } from './used-queues';

const vhostsSchema = z.array(
  z.object({ name: z.string(), default_queue_type: z.string().optional() }),
);

export interface Assessment {
  setup: QueueSetup;
  risks: QueueRisk[];
}

/**
 * The risks of these queues by what the management API says, for `dlc check` and `/health` alike.
 * One that the service is yet to declare is judged as it will be. Throws if the API fails.
 */
export async function assess(
  queues: UsedQueue[],
  { api, survey, version }: { api: ManagementApi; survey: Survey; version: string },
): Promise<Map<string, Assessment>> {
  let defaultType: string | undefined;
  const known: [QueueSetup, UsedQueue][] = [];
  for (const use of queues) {
    let setup = survey.queue(use.name);
    if (use.declaration && !survey.has(use.name)) {
      const args = use.declaration.arguments;
      const type = args['x-queue-type'] ?? (defaultType ??= await defaultQueueType(api));
      setup = survey.foresee(use.name, String(type), args);
    }
    if (setup) known.push([setup, use]);
  }

  // A shared broker can have very many bindings, so they are read only if they matter.
  const needsRoutes = known.some(([setup, use]) => hasForeignRoute(setup, use));
  const routes = needsRoutes ? await Routes.read(api, survey) : undefined;
  const broker = { version, vhost: api.vhost, routes };
  return new Map(
    known.map(([setup, use]) => [use.name, { setup, risks: risksOf(setup, use, broker) }]),
  );
}

async function defaultQueueType(api: ManagementApi): Promise<string> {
  const query = { columns: 'name,default_queue_type', disable_stats: true };
  const vhosts = await api.get(['vhosts'], vhostsSchema, query);
  const type = vhosts.find(({ name }) => name === api.vhost)?.default_queue_type;
  return type === 'quorum' || type === 'stream' ? type : 'classic';
}
