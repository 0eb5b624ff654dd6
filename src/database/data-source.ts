import { Socket } from 'node:net';
import { AbstractLogger, DataSource, type DataSourceOptions, type Migration } from 'typeorm';
import { SECOND } from '../config/duration';
import { migrations } from './migrations';

/** The tables of one feature. */
export interface Tables {
  entities: (new () => object)[];
  migrations: (new () => object)[];
}

export const NO_TABLES: Tables = { entities: [], migrations: [] };

const CONNECT_TIMEOUT = 3 * SECOND;
const STATEMENT_TIMEOUT = 8 * SECOND;
const IDLE_TIMEOUT = 5 * SECOND;
/** Longer than any statement or idle spell, so a socket this silent has a frozen server behind it. */
const SILENCE_TIMEOUT = 10 * SECOND;
/** After a failover behind one host name, busy connections would stay on the old server forever. */
const MAX_LIFETIME_SECONDS = 60;
const MIGRATION_LOCK = "hashtext('dlc.migrations')";

/** TypeORM's own loggers print the parameters of failed queries. */
class SilentLogger extends AbstractLogger {
  protected writeLog(): void {
    return;
  }
}

function baseOptions(url: string, tables: Tables): DataSourceOptions & { type: 'postgres' } {
  return {
    type: 'postgres',
    url: verifying(url),
    entities: tables.entities,
    applicationName: 'dead-letter-channel',
    connectTimeoutMS: CONNECT_TIMEOUT,
    installExtensions: false,
    logger: new SilentLogger(),
  };
}

/** `pg` verifies certificates under `require` too, but warns that it will stop. So say what we mean. */
function verifying(url: string): string {
  if (url.includes('uselibpqcompat=true')) return url;
  return url.replace(/([?&]sslmode=)(prefer|require|verify-ca)\b/, '$1verify-full');
}

/** For everyday work: nothing on it can hang for longer than `SILENCE_TIMEOUT`. */
export function createDataSource(url: string, tables: Tables, poolSize: number): DataSource {
  return new DataSource({
    ...baseOptions(url, tables),
    poolSize,
    extra: {
      statement_timeout: STATEMENT_TIMEOUT,
      idle_in_transaction_session_timeout: SILENCE_TIMEOUT,
      idleTimeoutMillis: IDLE_TIMEOUT,
      maxLifetimeSeconds: MAX_LIFETIME_SECONDS,
      stream: (): Socket => {
        const socket = new Socket();
        return socket.setTimeout(SILENCE_TIMEOUT, () => {
          socket.destroy(new Error(`no answer for ${SILENCE_TIMEOUT / SECOND} s`));
        });
      },
    },
  });
}

/** For migrations, which may take long. Instances that start together take turns. */
export class MigrationSource extends DataSource {
  constructor(
    url: string,
    tables: Tables,
    logger: DataSourceOptions['logger'] = new SilentLogger(),
  ) {
    super({
      ...baseOptions(url, tables),
      logger,
      migrations: [...migrations, ...tables.migrations],
      migrationsTableName: 'dlc.migrations',
      migrationsTransactionMode: 'each',
      extra: { keepAlive: true, keepAliveInitialDelayMillis: SILENCE_TIMEOUT },
    });
  }

  override async initialize(): Promise<this> {
    await super.initialize();
    // Looks first, as CREATE SCHEMA IF NOT EXISTS needs a right even when there is nothing to do.
    await this.query(`
      DO $$ BEGIN
        IF to_regnamespace('dlc') IS NULL THEN
          PERFORM pg_advisory_xact_lock(${MIGRATION_LOCK});
          CREATE SCHEMA IF NOT EXISTS dlc;
        END IF;
      END $$`);
    return this;
  }

  override async runMigrations(): Promise<Migration[]> {
    const lock = this.createQueryRunner();
    try {
      await lock.query(`SELECT pg_advisory_lock(${MIGRATION_LOCK})`);
      return await super.runMigrations({ transaction: 'each' });
    } finally {
      await lock.query('SELECT pg_advisory_unlock_all()').finally(() => lock.release());
    }
  }
}
