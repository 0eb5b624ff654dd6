import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from 'pg';
import { stringify } from 'yaml';
import {
  startPostgres,
  type LocalPostgres,
  type LocalRabbit,
} from '../../src/service/local-servers';
import { eventually } from '../../test/support/eventually';
import { progress } from '../progress';
import { Instance } from './instance';
import { askBroker, assertReplicated } from './management';
import { configFor } from './queues';
import { startRabbitCluster } from './rabbit-cluster';

const NODES = 3;
const INSTANCES = 3;
const HEALTHY_WITHIN = 60_000;

export interface Rig {
  nodes: LocalRabbit[];
  postgres: LocalPostgres;
  instances: Instance[];
}

interface Setting {
  dir: string;
  targetUrl: string;
  sabotage: boolean;
  /** Is told how to end each thing that has been started. */
  onClose: (close: () => Promise<void>) => void;
}

/** Starts the cluster, the database and the instances, and waits until all are healthy. */
export async function startRig({ dir, targetUrl, sabotage, onClose }: Setting): Promise<Rig> {
  const report = progress;
  const postgres = await startPostgres({ dir: join(dir, 'postgresql'), report });
  // Killed, it would leave its shared memory behind, and enough runs would fill /dev/shm.
  onClose(postgres.stop);
  const { nodes, kill } = await startRabbitCluster({
    dir: join(dir, 'rabbitmq'),
    size: NODES,
    report,
  });
  onClose(kill);

  writeFileSync(join(dir, 'dlc.yaml'), stringify(configFor(targetUrl)));
  const urls = nodes.map(({ url }) => url);
  const instances: Instance[] = [];
  for (let index = 0; index < INSTANCES; index++) {
    const instance = await Instance.create(`instance-${index + 1}`, {
      dir,
      // Each begins on another node.
      amqpUrls: [...urls.slice(index), ...urls.slice(0, index)],
      databaseUrl: postgres.url,
      sabotage,
    });
    onClose(() => instance.close());
    instances.push(instance);
  }
  await Promise.all(instances.map((instance) => instance.start()));
  await eventually(async () => {
    await Promise.all(instances.map((instance) => instance.call('GET', '/health')));
    await assertReplicated(nodes);
  }, HEALTHY_WITHIN);
  return { nodes, postgres, instances };
}

/** On a connection of its own, past the proxies. */
export async function select<Row extends object>({ postgres }: Rig, text: string) {
  const client = new Client(postgres.url).on('error', () => undefined);
  await client.connect();
  try {
    return (await client.query<Row>(text)).rows;
  } finally {
    await client.end();
  }
}

export async function versionsOf(rig: Rig) {
  const broker = await askBroker<Record<'rabbitmq_version' | 'erlang_version', string>>(
    rig.nodes,
    'overview',
  );
  const [database] = await select<{ version: string }>(
    rig,
    "SELECT split_part(current_setting('server_version'), ' ', 1) AS version",
  );
  return [
    `RabbitMQ ${broker.rabbitmq_version} on Erlang ${broker.erlang_version}`,
    `PostgreSQL ${String(database?.version)}`,
    `Node.js ${process.versions.node}`,
  ].join(', ');
}
