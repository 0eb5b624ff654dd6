import { join } from 'node:path';
import { startPostgres, type LocalPostgres } from './postgres/postgres';
import { startRabbit, type LocalRabbit } from './rabbit/rabbit';
import type { Report } from './report';

const STANDARD_PORTS = { amqp: 5672, management: 15672, postgres: 5432 };

export interface MissingServersOptions {
  amqpUrl?: string;
  databaseUrl?: string;
  /** Where the private servers keep their data. Untouched if both URLs are given. */
  dir: string;
  report?: Report;
}

export interface Servers {
  amqpUrl: string;
  databaseUrl: string;
  rabbit?: LocalRabbit;
  postgres?: LocalPostgres;
  /** Stops the private servers. */
  stop: () => Promise<void>;
}

/** Starts a private server for each URL that is missing. A failure leaves neither running. */
export async function startMissingServers(options: MissingServersOptions): Promise<Servers> {
  const [broker, database] = await Promise.allSettled([brokerFor(options), databaseFor(options)]);
  const rabbit = privateServer(broker);
  const postgres = privateServer(database);
  const stop = async (): Promise<void> => {
    await Promise.all([rabbit?.stop(), postgres?.stop()]);
  };

  if (broker.status === 'rejected' || database.status === 'rejected') {
    await stop();
    const errors = [broker, database].flatMap((start) =>
      start.status === 'rejected' ? [start.reason as Error] : [],
    );
    throw new Error(errors.map((error) => error.message).join('\n'));
  }
  return {
    amqpUrl: urlOf(broker.value),
    databaseUrl: urlOf(database.value),
    rabbit,
    postgres,
    stop,
  };
}

async function brokerFor(options: MissingServersOptions): Promise<string | LocalRabbit> {
  return (
    options.amqpUrl ??
    startRabbit({
      dir: join(options.dir, 'rabbitmq'),
      preferredPort: STANDARD_PORTS.amqp,
      preferredManagementPort: STANDARD_PORTS.management,
      report: options.report,
    })
  );
}

async function databaseFor(options: MissingServersOptions): Promise<string | LocalPostgres> {
  return (
    options.databaseUrl ??
    startPostgres({
      dir: join(options.dir, 'postgresql'),
      preferredPort: STANDARD_PORTS.postgres,
      report: options.report,
    })
  );
}

function privateServer<Server>(start: PromiseSettledResult<string | Server>): Server | undefined {
  return start.status === 'fulfilled' && typeof start.value !== 'string' ? start.value : undefined;
}

function urlOf(server: string | { url: string }): string {
  return typeof server === 'string' ? server : server.url;
}
