import { copyFile, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { choosePort } from '../../src/service/local-servers/ports';
import { startEpmd } from '../../src/service/local-servers/rabbit/epmd';
import {
  startRabbit,
  type LocalRabbit,
  type RabbitOptions,
} from '../../src/service/local-servers/rabbit/rabbit';
import { findRabbitPrograms } from '../../src/service/local-servers/rabbit/rabbit-programs';
import { silent } from '../../src/service/local-servers/report';
import { keepSecret } from '../../src/service/local-servers/secret-file';
import { runServer } from '../../src/service/local-servers/server-lifecycle';

const SHARED_SECRETS = ['password', '.erlang.cookie'];

export interface ClusterOptions extends Pick<
  RabbitOptions,
  'dir' | 'config' | 'advancedConfig' | 'report'
> {
  size: number;
}

export interface LocalCluster {
  /** Each can be killed and started again by itself. */
  nodes: LocalRabbit[];
  /** Ends every node with SIGKILL. */
  kill: () => Promise<void>;
}

/** Starts a new RabbitMQ cluster on loopback. A failure leaves nothing running. */
export async function startRabbitCluster(options: ClusterOptions): Promise<LocalCluster> {
  const dir = resolve(options.dir);
  const programs = await findRabbitPrograms(options.report ?? silent);
  // The nodes find each other through one epmd, which has to outlast any of them.
  const epmd = await runServer<number>({
    name: 'epmd',
    dir,
    choosePorts: () => choosePort(),
    launch: async (port, { lockFd, adopt }) => adopt(await startEpmd(programs, dir, port, lockFd)),
  });

  const nodes: LocalRabbit[] = [];
  async function kill(): Promise<void> {
    await Promise.all(nodes.map((node) => node.kill()));
    await epmd.controls.kill();
  }

  try {
    for (const secret of SHARED_SECRETS) await keepSecret(join(dir, secret));
    // One at a time, since nodes that start together can each form a cluster of their own.
    for (let number = 1; number <= options.size; number++) {
      const nodeDir = join(dir, `node-${number}`);
      const name = `dlc-${number}@localhost`;
      await mkdir(nodeDir, { recursive: true, mode: 0o700 });
      for (const secret of SHARED_SECRETS) await copyFile(join(dir, secret), join(nodeDir, secret));
      const peers = [...nodes.map(({ nodeName }) => nodeName), name];
      nodes.push(
        await startRabbit({
          ...options,
          dir: nodeDir,
          config: [...discoveryOf(peers), options.config ?? ''].join('\n'),
          env: { RABBITMQ_NODENAME: name },
          epmdPort: epmd.ports,
        }),
      );
    }
  } catch (error) {
    await kill();
    throw error;
  }
  return { nodes, kill };
}

function discoveryOf(peers: string[]): string[] {
  return [
    'cluster_formation.peer_discovery_backend = classic_config',
    ...peers.map((peer, index) => `cluster_formation.classic_config.nodes.${index + 1} = ${peer}`),
  ];
}
