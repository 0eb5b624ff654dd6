import { get } from 'node:http';
import { join, resolve } from 'node:path';
import { choosePort, isListening, LOOPBACK } from '../ports';
import { silent, type Report } from '../report';
import { runCommand } from '../run-command';
import { runServer, type ServerControls } from '../server-lifecycle';
import { ServerProcess, type ServerCommand } from '../server-process';
import { startEpmd } from './epmd';
import {
  NODE_NAME,
  RABBIT_USER,
  rabbitEnvironment,
  writeRabbitConfig,
  type ExtraRabbitConfig,
  type RabbitPorts,
} from './rabbit-config';
import { findRabbitPrograms } from './rabbit-programs';

export interface RabbitOptions extends ExtraRabbitConfig {
  /** Holds the data, the password and the log. Made if missing. */
  dir: string;
  /** Used if free. Otherwise, and by default, a spare port is chosen. */
  preferredPort?: number;
  preferredManagementPort?: number;
  /** Added to the broker's environment, which inherits only the search paths from ours. */
  env?: NodeJS.ProcessEnv;
  /** The port of an epmd that is already running, which the nodes of a cluster share. */
  epmdPort?: number;
  report?: Report;
}

export interface LocalRabbit extends ServerControls {
  /** With the login. */
  url: string;
  port: number;
  nodeName: string;
  /** Without the login or a final slash. */
  managementUrl: string;
  user: string;
  password: string;
  /** Runs rabbitmqctl against this node and gives its output. */
  ctl: (...args: string[]) => Promise<string>;
}

/** Starts a private RabbitMQ on loopback, with the management plugin. */
export async function startRabbit(options: RabbitOptions): Promise<LocalRabbit> {
  const { report = silent } = options;
  const dir = resolve(options.dir);
  const programs = await findRabbitPrograms(report);
  const environment = (ports: RabbitPorts): NodeJS.ProcessEnv => ({
    ...programs.env,
    ...rabbitEnvironment(dir, ports),
    ...options.env,
  });
  let password = '';

  const { ports, controls } = await runServer<RabbitPorts>({
    name: 'RabbitMQ',
    dir,
    choosePorts: async () => ({
      amqp: await choosePort(options.preferredPort),
      management: await choosePort(options.preferredManagementPort),
      distribution: await choosePort(),
      epmd: options.epmdPort ?? (await choosePort()),
    }),
    async launch(ports, { lockFd, adopt }) {
      report(`Starting a private RabbitMQ on port ${ports.amqp}, with its data in ${dir}`);
      password = await writeRabbitConfig(dir, ports, options);
      const env = environment(ports);
      if (options.epmdPort === undefined) adopt(await startEpmd(programs, dir, ports.epmd, lockFd));

      const broker: ServerCommand = {
        name: 'RabbitMQ',
        program: programs.server,
        args: [],
        cwd: dir,
        env,
        logFile: join(dir, 'rabbitmq.log'),
        stopSignal: 'TERM',
        inherit: [lockFd],
      };
      adopt(await ServerProcess.start(broker, () => acceptsClients(ports, password)));
    },
  });

  const env = environment(ports);
  return {
    ...controls,
    url: `amqp://${RABBIT_USER}:${password}@${LOOPBACK}:${ports.amqp}`,
    port: ports.amqp,
    nodeName: env.RABBITMQ_NODENAME ?? NODE_NAME,
    managementUrl: `http://${LOOPBACK}:${ports.management}`,
    user: RABBIT_USER,
    password,
    ctl: (...args) => runCommand(programs.ctl, args, { cwd: dir, env }),
  };
}

async function acceptsClients(ports: RabbitPorts, password: string): Promise<boolean> {
  // The AMQP listener opens last. The login proves that the broker there is ours.
  if (!(await isListening(ports.amqp))) return false;
  return new Promise((done) => {
    const url = `http://${LOOPBACK}:${ports.management}/api/whoami`;
    const auth = `${RABBIT_USER}:${password}`;
    get(url, { auth, agent: false, signal: AbortSignal.timeout(5000) }, (response) => {
      response.resume();
      done(response.statusCode === 200);
    }).on('error', () => done(false));
  });
}
