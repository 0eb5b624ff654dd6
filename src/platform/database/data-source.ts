import { Socket } from 'node:net';
import {
  AbstractLogger,
  DataSource,
  MigrationExecutor,
  type DataSourceOptions,
  type Migration,
  type QueryRunner,
} from 'typeorm';
import { HOUR, MINUTE, SECOND } from '../../common/duration';
import { migrations } from './migrations';

/** The tables of one feature. */
export interface Tables {
  entities: (new () => object)[];
  migrations: (new () => object)[];
}

export const NO_TABLES: Tables = { entities: [], migrations: [] };

const CONNECT_TIMEOUT = 3 * SECOND;
const IDLE_TIMEOUT = 5 * SECOND;
/** Longer than any statement or idle spell, so a socket this silent has a frozen server behind it. */
export const SILENCE_TIMEOUT = 10 * SECOND;
/** After a failover behind one host name, busy connections would stay on the old server forever. */
const MAX_LIFETIME_SECONDS = 60;
const MIGRATION_TIMEOUT = HOUR;

/** TypeORM's own loggers print the parameters of failed queries. */
class SilentLogger extends AbstractLogger {
  protected writeLog(): void {
    return;
  }
}

function baseOptions(url: string, tables: Tables): DataSourceOptions & { type: 'postgres' } {
  return {
    type: 'postgres',
    url: withVerifyFull(url),
    entities: tables.entities,
    applicationName: 'dead-letter-channel',
    connectTimeoutMS: CONNECT_TIMEOUT,
    installExtensions: false,
    logger: new SilentLogger(),
  };
}

/** `pg` verifies certificates under `require` too, but warns that it will stop. So say what we mean. */
function withVerifyFull(url: string): string {
  if (url.includes('uselibpqcompat=true')) return url;
  return url.replace(/([?&]sslmode=)(prefer|require|verify-ca)\b/, '$1verify-full');
}

/** For everyday work: nothing on it can hang for longer than `SILENCE_TIMEOUT`. */
export function createDataSource(url: string, tables: Tables, poolSize: number): DataSource {
  return new DataSource({
    ...baseOptions(url, tables),
    poolSize,
    extra: {
      // Lets a statement be sent together with its BEGIN and COMMIT.
      pipeline: true,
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

/** For migrations, which may take long. It has one connection, and keeps no state on it. */
export class MigrationSource extends DataSource {
  constructor(
    url: string,
    tables: Tables,
    logger: DataSourceOptions['logger'] = new SilentLogger(),
  ) {
    super({
      ...baseOptions(url, tables),
      logger,
      poolSize: 1,
      migrations: [...migrations, ...tables.migrations],
      migrationsTableName: 'dlc.migrations',
      extra: { keepAlive: true, keepAliveInitialDelayMillis: SILENCE_TIMEOUT },
    });
  }

  /** Runs each in a transaction of its own, so that none keeps a table locked during the next. */
  override async runMigrations(): Promise<Migration[]> {
    const executed: Migration[] = [];
    for (;;) {
      const migration = await this.inTurn(async (runner) => {
        const executor = new MigrationExecutor(this, runner);
        const [next] = await executor.getPendingMigrations();
        return next && executor.executeMigration(next);
      });
      if (!migration) return executed;
      executed.push(migration);
    }
  }

  /** TypeORM makes the table of migrations here too, which needs its schema. */
  override async showMigrations(): Promise<boolean> {
    return this.inTurn((runner) => new MigrationExecutor(this, runner).showMigrations());
  }

  /**
   * A transaction, in which the schema `dlc` exists. Instances that start together take turns. The
   * lock ends with the transaction: behind a pooler, a session's lock would pass to another client.
   */
  inTurn<Value>(work: (runner: QueryRunner) => Promise<Value>): Promise<Value> {
    return this.transaction('READ COMMITTED', async (manager) => {
      await manager.query(`
        SET LOCAL statement_timeout = ${MIGRATION_TIMEOUT};
        SET LOCAL idle_in_transaction_session_timeout = ${MINUTE}`);
      await manager.query("SELECT pg_advisory_xact_lock(hashtext('dlc.migrations'))");
      // Looks first, as CREATE SCHEMA IF NOT EXISTS needs a right even when there is nothing to do.
      const found = await manager.query<object[]>("SELECT FROM pg_namespace WHERE nspname = 'dlc'");
      if (found.length === 0) await manager.query('CREATE SCHEMA dlc');
      return work(manager.queryRunner as QueryRunner);
    });
  }
}
