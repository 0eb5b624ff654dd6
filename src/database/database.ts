import type { OnApplicationShutdown, OnModuleInit } from '@nestjs/common';
import { QueryFailedError, type DataSource, type EntityManager, type QueryRunner } from 'typeorm';
import { Loop } from '../concurrency/loop';
import { atMost } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { Trouble } from '../logging/trouble';
import { describeError, sqlStateOf } from '../policy/classify';
import { TargetDownError } from '../policy/errors';
import { readClock } from './clock-reading';
import { encodeParameter } from './columns';
import { createDataSource, MigrationSource, type Tables } from './data-source';

export interface Sql {
  query<Row = unknown>(text: string, parameters?: unknown[]): Promise<Row[]>;
}

/**
 * PostgreSQL, which may be down at any time, start-up included. A query fails either with the
 * server's own error or with `TargetDownError`.
 */
export class Database implements Sql, OnModuleInit, OnApplicationShutdown {
  private readonly source: DataSource;
  private readonly trouble = new Trouble('PostgreSQL');
  private readonly opening = new Loop(SECOND / 2, this.trouble, () => this.open());
  private migrated = false;

  constructor(
    private readonly url: string,
    private readonly tables: Tables,
    poolSize: number,
  ) {
    this.source = createDataSource(url, tables, poolSize);
  }

  /** Whether it has ever been reached and migrated. It may be down again since. */
  get isOpen(): boolean {
    return this.migrated;
  }

  get unopenedSince(): string | undefined {
    return this.trouble.since;
  }

  get manager(): EntityManager {
    return this.source.manager;
  }

  onModuleInit(): void {
    void this.start();
  }

  /** Resolves once the first try has ended, either way. */
  start(): Promise<void> {
    return this.opening.start();
  }

  async onApplicationShutdown(): Promise<void> {
    const close = async (): Promise<void> => {
      await this.opening.stop();
      if (this.source.isInitialized) await this.source.destroy();
    };
    await atMost(SECOND, close());
  }

  assertOpen(): void {
    if (!this.isOpen) {
      throw new TargetDownError(`PostgreSQL: ${this.trouble.current ?? 'still connecting'}`);
    }
  }

  query<Row = unknown>(text: string, parameters?: unknown[]): Promise<Row[]> {
    return this.withRunner((runner) => rowsOf<Row>(runner, text, parameters));
  }

  transaction<Value>(work: (sql: Sql) => Promise<Value>): Promise<Value> {
    return this.withRunner(async (runner) => {
      await rowsOf(runner, 'BEGIN');
      try {
        const value = await work({ query: (text, parameters) => rowsOf(runner, text, parameters) });
        await rowsOf(runner, 'COMMIT');
        return value;
      } catch (error) {
        await runner.query('ROLLBACK').catch(() => undefined);
        throw error;
      }
    });
  }

  /** Throws unless a write could succeed. A plain ping would pass on a standby. */
  async checkWritable(): Promise<void> {
    const [row] = await this.query<{ readOnly: boolean }>(
      `SELECT current_setting('transaction_read_only')::boolean AS "readOnly"`,
    );
    if (row?.readOnly) throw new TargetDownError('PostgreSQL is read-only');
  }

  private async withRunner<Value>(work: (runner: QueryRunner) => Promise<Value>): Promise<Value> {
    this.assertOpen();
    const runner = this.source.createQueryRunner();
    try {
      await runner.connect().catch((error: unknown) => Promise.reject(outage(error)));
      return await work(runner);
    } finally {
      await runner.release();
    }
  }

  private async open(): Promise<void> {
    const migrator = new MigrationSource(this.url, this.tables);
    try {
      await migrator.initialize();
      await migrator.runMigrations();
      await readClock(migrator);
    } finally {
      if (migrator.isInitialized) await migrator.destroy();
    }
    await this.source.initialize();
    this.migrated = true;
    void this.opening.stop();
  }
}

async function rowsOf<Row>(
  runner: QueryRunner,
  text: string,
  parameters?: unknown[],
): Promise<Row[]> {
  try {
    return (await runner.query(text, parameters?.map(encodeParameter), true)).records as Row[];
  } catch (wrapped) {
    // TypeORM's wrapper carries the parameters, which must not travel towards a log.
    const error: unknown = wrapped instanceof QueryFailedError ? wrapped.driverError : wrapped;
    throw sqlStateOf(error) ? error : outage(error);
  }
}

function outage(error: unknown): TargetDownError {
  return new TargetDownError(`PostgreSQL: ${describeError(error)}`);
}
