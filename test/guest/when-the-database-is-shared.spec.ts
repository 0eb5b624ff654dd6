import { chmodSync, rmSync } from 'node:fs';
import { Client } from 'pg';
import { startPostgres } from '../../src/service/local-servers';
import { eventually } from '../support/eventually';
import { startPgBouncer } from '../support/pgbouncer';
import { scratchFolder } from '../support/scratch';
import { runDlc } from '../support/service';
import { range, Stage } from '../support/stage';

let stage: Stage;
afterEach(() => stage.close());

async function connect(url: string) {
  const client = new Client(url).on('error', () => undefined);
  await client.connect();
  stage.onClose(() => client.end());
  return client;
}

it.each(['session', 'transaction'])('works through PgBouncer in %s mode', async (mode) => {
  stage = await Stage.create();
  const DATABASE_URL = await startPgBouncer(stage, {
    pool_mode: mode,
    default_pool_size: mode === 'session' ? 45 : 3,
    server_round_robin: 1,
  });
  const config = { queues: { steps: { fifo: true } } };
  const [one, two] = await Promise.all([
    stage.start(config, { DATABASE_URL }),
    stage.start(config, { DATABASE_URL }),
  ]);
  expect(await stage.sql('SELECT name FROM dlc.migrations GROUP BY 1 HAVING count(*) > 1')).toEqual(
    [],
  );
  expect(one.output + two.output).not.toMatch(/PostgreSQL: (?!still connecting)/);

  await stage.publishSales(500);
  await stage.publish('malformed', { messageId: 'bad' });
  await stage.rows(500);
  await one.deadLetterOf('bad');
  await two.jobBecomes(await two.job({ action: 'discard', reason: 'test' }), { state: 'done' });
  await one.send('steps', { body: 'first', id: 'first', groupId: 'g' });
  expect(await two.settle('ack', 'steps', await two.receive('steps'))).toBeLessThan(300);
  const check = await runDlc(['check'], { cwd: stage.dir, env: { ...stage.env, DATABASE_URL } });
  expect(check.stdout).toContain('Errors: 0.');

  // The server itself ends a statement that waits too long.
  const locker = await connect(stage.databaseUrl);
  await locker.query('BEGIN; LOCK sales');
  expect(await one.post('/db-service', { sale: { itemName: 'late', price: 1 } })).toMatchObject({
    status: 503,
    body: { detail: expect.stringContaining('statement timeout') },
  });
  await locker.query('COMMIT');
  await stage.expectNextSaleStored();

  // Three open transactions take three different server connections, which in one mode is all.
  await Promise.all([one.stop(), two.stop()]);
  for (const client of await Promise.all(range(3).map(() => connect(DATABASE_URL)))) {
    await client.query('BEGIN');
    const leftBehind = await client.query(`
      SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val AND name <> 'application_name'
      UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
      UNION ALL SELECT name FROM pg_prepared_statements`);
    expect(leftBehind.rows).toEqual([]);
  }
});

describe('with more work than connections', () => {
  const queues = range(12).map((index) => `rows-${index}`);
  const config = (maxConnections: number) => ({
    sales: false,
    database: { maxConnections },
    queues: Object.fromEntries(
      queues.map((queue) => [queue, { target: { table: { name: 'slow', columns: { a: 'a' } } } }]),
    ),
  });
  // Each row takes a while, and records how many connections the service has at that moment.
  const SLOW_TABLE = `
    CREATE FUNCTION count_slowly() RETURNS bigint LANGUAGE sql AS $$
      SELECT pg_sleep(0.8);
      SELECT count(*) FROM pg_stat_activity
      WHERE datname = current_database() AND application_name = 'dead-letter-channel' $$;
    CREATE TABLE slow (a int, connections bigint DEFAULT count_slowly())`;

  async function storeOneInEach() {
    await Promise.all(queues.map((queue) => stage.publish('{"a":1}', {}, queue)));
    await eventually(async () => expect(await stage.sql('SELECT FROM slow')).toHaveLength(12));
  }

  it('keeps to its limit, and takes the wait for no outage', async () => {
    stage = await Stage.create();
    await stage.sql(SLOW_TABLE);
    const service = await stage.start(config(3));

    const stored = storeOneInEach();
    await eventually(async () => expect(await stage.sql('SELECT FROM slow')).not.toEqual([]));
    await service.deadLetters(0);
    expect((await service.call('GET', '/health')).body.details.database.status).toBe('up');
    await stored;

    expect(await stage.sql('SELECT FROM slow WHERE connections > 3')).toEqual([]);
    expect(service.output).not.toMatch(/holding|PostgreSQL:/i);
  });

  it('makes do with fewer, if the account may have no more', async () => {
    stage = await Stage.create();
    await stage.adminSql(`CREATE ROLE ${stage.name} LOGIN PASSWORD 'few' CONNECTION LIMIT 5`);
    await stage.adminSql(`ALTER DATABASE ${stage.name} OWNER TO ${stage.name}`);
    await stage.sql(`${SLOW_TABLE}; GRANT INSERT ON slow TO ${stage.name}`);
    const login = { username: stage.name, password: 'few' };
    const DATABASE_URL = Object.assign(new URL(stage.databaseUrl), login).href;
    const service = await stage.start(config(20), { DATABASE_URL });

    await storeOneInEach();
    expect(service.output).not.toMatch(/holding/i);
  });
});

it('connects through a Unix socket, however the URL names it', async () => {
  const [dir, sockets] = [scratchFolder(), scratchFolder()];
  chmodSync(sockets, 0o777);
  const postgres = await startPostgres({ dir, settings: { unix_socket_directories: sockets } });
  stage = await Stage.create({ postgres });
  stage.onClose(async () => {
    await postgres.stop();
    for (const folder of [dir, sockets]) rmSync(folder, { recursive: true });
  });
  const { username, password, port } = new URL(postgres.url);
  const login = `${username}:${password}`;

  for (const DATABASE_URL of [
    `postgres://${login}@/${stage.name}?host=${sockets}&port=${port}`,
    `postgresql://${login}@:${port}/${stage.name}?host=${sockets}`,
    `postgres://${login}@${encodeURIComponent(sockets)}:${port}/${stage.name}`,
    `postgres:///${stage.name}?host=${sockets}&port=${port}&user=${username}&password=${password}`,
  ]) {
    const service = await stage.start({}, { DATABASE_URL });
    await stage.expectNextSaleStored();
    expect(
      await stage.sql(`SELECT DISTINCT client_addr FROM pg_stat_activity
                       WHERE application_name = 'dead-letter-channel'`),
    ).toEqual([{ client_addr: null }]);
    expect(service.output).not.toContain(password);
    await service.stop();
  }
});
