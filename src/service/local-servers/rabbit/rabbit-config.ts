import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LOOPBACK } from '../ports';
import { keepSecret } from '../secret-file';

export const RABBIT_USER = 'dlc';
// The data folder is named after the node, so the name must not follow the machine's.
export const NODE_NAME = 'dlc@localhost';

export interface RabbitPorts {
  amqp: number;
  management: number;
  distribution: number;
  epmd: number;
}

export interface ExtraRabbitConfig {
  /** Lines added to rabbitmq.conf. */
  config?: string;
  /** The whole of advanced.config. */
  advancedConfig?: string;
}

// These reach every Erlang VM, including rabbitmqctl and the short-lived ones that the broker
// starts: none listens beyond loopback, leaves an epmd behind or spins while idle.
const ERLANG_FLAGS = [
  '-kernel inet_dist_use_interface {127,0,0,1}',
  '-start_epmd false',
  '+sbwt none +sbwtdcpu none +sbwtdio none',
].join(' ');

/** Writes a node's files into `dir` and gives its user's password. */
export async function writeRabbitConfig(
  dir: string,
  ports: RabbitPorts,
  extra: ExtraRabbitConfig,
): Promise<string> {
  const password = await keepSecret(join(dir, 'password'));
  await keepSecret(join(dir, '.erlang.cookie'));
  const files = {
    'rabbitmq.conf': [
      `listeners.tcp.1 = ${LOOPBACK}:${ports.amqp}`,
      `management.tcp.ip = ${LOOPBACK}`,
      `management.tcp.port = ${ports.management}`,
      `distribution.listener.interface = ${LOOPBACK}`,
      `default_user = ${RABBIT_USER}`,
      `default_pass = ${password}`,
      'log.console.use_colors = off',
      extra.config ?? '',
    ].join('\n'),
    'advanced.config': extra.advancedConfig ?? '[].',
    enabled_plugins: '[rabbitmq_management].',
  };
  for (const [name, text] of Object.entries(files)) {
    await writeFile(join(dir, name), `${text}\n`, { mode: 0o600 });
  }
  return password;
}

/** Points every path at `dir`, so that nothing of a system-wide RabbitMQ is read or written. */
export function rabbitEnvironment(dir: string, ports: RabbitPorts): NodeJS.ProcessEnv {
  return {
    HOME: dir,
    LANG: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
    ERL_AFLAGS: ERLANG_FLAGS,
    ERL_EPMD_ADDRESS: LOOPBACK,
    ERL_EPMD_PORT: String(ports.epmd),
    ERL_CRASH_DUMP_SECONDS: '0',
    RABBITMQ_NODENAME: NODE_NAME,
    RABBITMQ_DIST_PORT: String(ports.distribution),
    RABBITMQ_CONF_ENV_FILE: join(dir, 'rabbitmq-env.conf'),
    RABBITMQ_CONFIG_FILE: join(dir, 'rabbitmq.conf'),
    RABBITMQ_CONFIG_FILES: join(dir, 'conf.d'),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(dir, 'advanced.config'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(dir, 'enabled_plugins'),
    RABBITMQ_MNESIA_BASE: join(dir, 'data'),
    RABBITMQ_LOG_BASE: dir,
    RABBITMQ_LOGS: '-',
    // Makes the start script exec the VM, so that signals reach the broker and not a shell.
    RUNNING_UNDER_SYSTEMD: 'true',
  };
}
