import { withoutLogin } from '../../platform/config/environment';
import type { Config } from '../../platform/config/schema';
import { createDataSource, NO_TABLES } from '../../platform/database/data-source';
import type { Sql } from '../../platform/database/database';
import { assertSuitable, UnsuitableDatabaseError } from '../../platform/database/suitability';
import { describeError } from '../../policy/classify';
import {
  inspectTable,
  MisfitError,
  SALES_COLUMNS,
  wantedBy,
  type Wanted,
} from '../../targets/table/table-shape';
import type { Findings, Topic } from './findings';

interface Server {
  version: string;
  readOnly: boolean;
  isDurable: boolean;
  mayMigrate: boolean;
  hasSales: boolean;
  mayCreateSales: boolean;
}

export async function checkDatabase(
  url: string,
  vhost: string,
  config: Config,
  findings: Findings,
): Promise<void> {
  const topic = findings.about('PostgreSQL');
  const source = createDataSource(url, NO_TABLES, 1);
  try {
    await source.initialize();
  } catch (error) {
    topic.error(
      `cannot reach ${withoutLogin(url)}: ${describeError(error)}`,
      'start it, or correct DATABASE_URL',
    );
    return;
  }
  try {
    const server = await checkServer(source, withoutLogin(url), config, topic);
    await assertSuitable(source, vhost).catch(
      report(topic, 'GRANT the account its rights on the schema dlc'),
    );
    const checkTable = (
      name: string,
      columns: Wanted[],
      about: Topic,
      ifFine: string,
    ): Promise<void> =>
      inspectTable(source, name, columns).then(
        () => about.fine(ifFine),
        report(about, 'GRANT USAGE on its schema'),
      );
    if (config.sales && server?.hasSales)
      await checkTable('sales', SALES_COLUMNS, topic, 'the table sales can take sales');
    for (const [queue, { target }] of Object.entries(config.queues)) {
      const table = target?.table;
      if (table)
        await checkTable(
          table.name,
          wantedBy(table),
          findings.about(queue),
          'the mapping fits the table',
        );
    }
  } finally {
    await source.destroy();
  }
}

/** For `catch`. An error that does not name its own fix comes from a missing right. */
function report(topic: Topic, grant: string): (error: unknown) => void {
  return (error) =>
    error instanceof UnsuitableDatabaseError || error instanceof MisfitError
      ? topic.error(error.problem, error.fix)
      : topic.error(describeError(error), grant);
}

async function checkServer(
  sql: Sql,
  address: string,
  config: Config,
  topic: Topic,
): Promise<Server | undefined> {
  const [server] = await sql.query<Server>(`
    SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
           current_setting('transaction_read_only')::boolean AS "readOnly",
           current_setting('fsync') = 'on' AS "isDurable",
           coalesce(has_schema_privilege(to_regnamespace('dlc'), 'CREATE'),
                    has_database_privilege(current_database(), 'CREATE')) AS "mayMigrate",
           to_regclass('sales') IS NOT NULL AS "hasSales",
           coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS "mayCreateSales"`);
  if (!server) return undefined;

  topic.fine(`reached ${address}, version ${server.version}`);
  if (server.readOnly)
    topic.error(
      'it is read-only, so every write would be held',
      'point DATABASE_URL at the primary',
    );
  if (!server.isDurable) {
    topic.error('a crash can undo a commit, after its message was acked', 'set fsync to on');
  }
  if (!server.mayMigrate) {
    topic.error(
      'the account may not create tables in the schema dlc',
      'CREATE SCHEMA dlc AUTHORIZATION the account',
    );
  }
  if (config.sales && !server.hasSales && !server.mayCreateSales) {
    topic.error(
      'the account may not create the table sales',
      'GRANT CREATE ON SCHEMA public, or set sales: false',
    );
  }
  return server;
}
