import { withoutLogin } from '../config/environment';
import type { Config } from '../config/schema';
import { createDataSource, NO_TABLES } from '../database/data-source';
import type { Sql } from '../database/database';
import { describeError } from '../policy/classify';
import { inspectTable, MisfitError } from '../targets/table-shape';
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
    await checkServer(source, withoutLogin(url), config, topic);
    for (const [queue, { target }] of Object.entries(config.queues)) {
      if (!target?.table) continue;
      await inspectTable(source, target.table.name, Object.keys(target.table.columns)).then(
        () => findings.about(queue).fine('the mapping fits the table'),
        (error: unknown) => {
          if (error instanceof MisfitError) findings.about(queue).error(error.problem, error.fix);
          else findings.about(queue).error(describeError(error), 'GRANT USAGE on its schema');
        },
      );
    }
  } finally {
    await source.destroy();
  }
}

async function checkServer(sql: Sql, address: string, config: Config, topic: Topic): Promise<void> {
  const [server] = await sql.query<Server>(`
    SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
           current_setting('transaction_read_only')::boolean AS "readOnly",
           current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off' AS "isDurable",
           coalesce(has_schema_privilege(to_regnamespace('dlc'), 'CREATE'),
                    has_database_privilege(current_database(), 'CREATE')) AS "mayMigrate",
           to_regclass('sales') IS NOT NULL AS "hasSales",
           coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS "mayCreateSales"`);
  if (!server) return;

  topic.fine(`reached ${address}, version ${server.version}`);
  if (server.readOnly)
    topic.error(
      'it is read-only, so every write would be held',
      'point DATABASE_URL at the primary',
    );
  if (!server.isDurable) {
    topic.error(
      'a crash can undo a commit, after its message was acked',
      'set fsync and synchronous_commit to on',
    );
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
}
