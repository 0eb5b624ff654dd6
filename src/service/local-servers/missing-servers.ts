import { join } from 'node:path';
import { startPostgres, type LocalPostgres } from './postgres/postgres';
import { startRabbit, type LocalRabbit } from './rabbit/rabbit';
import type { Report } from './report';

const RABBIT_PORTS = { preferredPort: 5672, preferredManagementPort: 15672 };
const POSTGRES_PORT = { preferredPort: 5432 };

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
export async function startMissingServers({
  amqpUrl,
  databaseUrl,
  dir,
  report,
}: MissingServersOptions): Promise<Servers> {
  const starts = await Promise.allSettled([
    amqpUrl === undefined
      ? startRabbit({ dir: join(dir, 'rabbitmq'), ...RABBIT_PORTS, report })
      : undefined,
    databaseUrl === undefined
      ? startPostgres({ dir: join(dir, 'postgresql'), ...POSTGRES_PORT, report })
      : undefined,
  ]);
  const rabbit = starts[0].status === 'fulfilled' ? starts[0].value : undefined;
  const postgres = starts[1].status === 'fulfilled' ? starts[1].value : undefined;
  const stop = async (): Promise<void> => {
    await Promise.all([rabbit?.stop(), postgres?.stop()]);
  };

  amqpUrl ??= rabbit?.url;
  databaseUrl ??= postgres?.url;
  if (amqpUrl !== undefined && databaseUrl !== undefined)
    return { amqpUrl, databaseUrl, rabbit, postgres, stop };
  await stop();
  const failures = starts.filter((start) => start.status === 'rejected');
  throw new Error(failures.map(({ reason }) => (reason as Error).message).join('\n'));
}
