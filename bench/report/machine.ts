import { readFileSync } from 'node:fs';
import os from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../../test/support/service';
import type { Arena } from '../harness/arena';

const LIBRARIES = [
  '@nestjs/core',
  '@golevelup/nestjs-rabbitmq',
  'typeorm',
  'rascal',
  'pg-boss',
  'amqplib',
  'pg',
  'undici',
];

/** The servers' versions and durability are read from the servers themselves. */
export async function describeMachine(arena: Arena): Promise<Record<string, string>> {
  const overview = (await arena.stage.manage('GET', 'overview')) as {
    rabbitmq_version: string;
    erlang_version: string;
  };
  const { postgres } = await arena.row<{ postgres: string }>(`
    SELECT format('%s, fsync %s, synchronous_commit %s, shared_buffers %s',
      split_part(current_setting('server_version'), ' ', 1), current_setting('fsync'),
      current_setting('synchronous_commit'), current_setting('shared_buffers')) AS postgres`);
  const processor = `${os.cpus()[0]?.model ?? 'unknown'} (${os.arch()})`;
  const memory = `${Math.round(os.totalmem() / 2 ** 30)} GiB`;
  return {
    Machine: `${os.availableParallelism()} × ${processor}, ${memory}, ${os.type()}`,
    'Node.js': process.versions.node,
    RabbitMQ: `${overview.rabbitmq_version} on Erlang ${overview.erlang_version}, one node`,
    PostgreSQL: postgres,
    Libraries: LIBRARIES.map((name) => `${name} ${versionOf(name)}`).join(', '),
  };
}

function versionOf(library: string) {
  const manifest = readFileSync(join(ROOT, 'node_modules', library, 'package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}
