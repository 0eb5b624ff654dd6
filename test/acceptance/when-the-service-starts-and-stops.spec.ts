import { execFile } from 'node:child_process';
import type { ServerResponse } from 'node:http';
import { promisify } from 'node:util';
import { eventually } from '../support/eventually';
import { ROOT, runDlc } from '../support/service';
import { range, sale, SALES, Stage } from '../support/stage';

let stage: Stage;
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

it('stores exactly 1,000 sales across a SIGTERM and a SIGKILL', async () => {
  let service = await stage.start();
  // Each insert waits for the gate, so that each signal finds some in flight.
  await stage.sql(`
    CREATE TABLE gate AS SELECT;
    CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM FROM gate FOR SHARE; RETURN NULL; END $$;
    CREATE TRIGGER pass_gate BEFORE INSERT ON sales EXECUTE FUNCTION pass_gate()`);

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    await stage.interrupt(
      'SELECT FROM gate FOR UPDATE',
      () => stage.publishSales(500, signal),
      () => Promise.resolve(service.process.kill(signal)),
    );
    expect(await service.exited).toBe(signal === 'SIGTERM' ? 0 : null);
    service = await stage.start();
  }

  await service.drained();
  expect(new Set((await stage.rows(1000)).map(({ itemname }) => itemname)).size).toBe(1000);
  await service.deadLetters(0);
});

it('finishes what is in flight on SIGTERM, and hands back what outlasts the deadline', async () => {
  const target = await stage.dataService();
  const startWith = (shutdownTimeout: string) =>
    stage.start({ shutdownTimeout, queues: { [SALES]: target.queue({ timeout: '5m' }) } });
  const inFlight: ServerResponse[] = [];
  target.rule = (_, response) => void inFlight.push(response);

  const patient = await startWith('5m');
  await stage.publishSales(4, 'finished');
  await eventually(() => expect(inFlight).toHaveLength(4));
  const exited = patient.stop();
  await eventually(() => expect(patient.output).toContain('Stopping'));
  for (const response of inFlight) response.end();
  expect(await exited).toBe(0);

  const hasty = await startWith('200ms');
  await stage.publishSales(1, 'unfinished');
  await eventually(() => expect(target.requestsFor('unfinished-0')).toHaveLength(1));
  expect(await hasty.stop()).toBe(0);
  await stage.readyBecomes(SALES, 1);
  expect(target.requests).toHaveLength(5);
});

it('shares a first start, and a backlog full of repeats, with another instance', async () => {
  const services = await Promise.all([stage.start(), stage.start()]);
  await Promise.all(range(3).map(() => stage.publishSales(700)));

  for (const service of services) await service.drained();
  await stage.rows(700);
  await services[0].deadLetters(0);
  expect(services.map(({ output }) => output).join()).not.toMatch(/"warn"|"error"/);
});

it('gets through a backlog of large messages with few of them in memory', async () => {
  const target = await stage.dataService();
  const service = await stage.start({ queues: { [SALES]: target.queue() } });
  target.rule = () => 503;
  await stage.publishSales(5, 'small');
  await service.depthsBecome({ unacked: 5 });
  for (const index of range(12))
    await stage.publish(Buffer.alloc(8_000_000), { messageId: `large-${index}` });

  // Two fit the budget, and the consumer that keeps the queue in use has one more.
  await service.depthsBecome({ unacked: 8, ready: 9 });
  target.rule = () => 200;
  await eventually(() => expect(new Set(target.delivered).size).toBe(17));
  await service.drained();
});

it('goes on probing for a lone sale that was waiting at the start, with the database out', async () => {
  await (await stage.start()).stop();
  await stage.publishSales(1);
  const database = await stage.proxy(stage.databaseUrl);
  database.refuse();
  const service = await stage.launch({}, { DATABASE_URL: database.url }).listening();
  await service.depthsBecome({ state: 'holding', unacked: 1 });

  database.open();
  await stage.rows(1);
});

describe('beside an existing sales table', () => {
  it('writes to it as it is, and changes neither its columns nor its rows', async () => {
    await stage.sql(`
      CREATE TABLE sales ("itemName" varchar(20), "Price" varchar);
      INSERT INTO sales VALUES ('old', ' ')`);
    await stage.start();
    await stage.publish(sale('new', '0.125'));

    await eventually(async () =>
      expect(await stage.sql('SELECT *, pg_typeof("Price")::text AS type FROM sales')).toEqual([
        { itemName: 'old', Price: ' ', type: 'character varying' },
        { itemName: 'new', Price: '0.125', type: 'character varying' },
      ]),
    );
  });

  it('rounds no price there', async () => {
    await stage.sql('CREATE TABLE sales (id serial, itemName varchar(20), price numeric(10,2))');
    const service = await stage.start();
    await stage.publish(sale('fits', '1.25'));
    await stage.publish(sale('too fine', '0.125'), { messageId: 'fine' });

    expect((await service.deadLetterOf('fine')).error).toMatch(/would be rounded/);
    expect(await stage.rows(1)).toEqual([{ itemname: 'fits', price: '1.25' }]);
  });

  it('holds sales alone, and says why, if the table cannot take them', async () => {
    await stage.sql(`
      CREATE TABLE sales (itemName text, price text, shop text NOT NULL, id serial);
      INSERT INTO sales VALUES ('old', 'free', 'north')`);
    const service = await stage.start();
    await stage.publishSales(1);

    const reason = /needs a value for "shop"/;
    await service.depthsBecome({ state: 'holding', reason: expect.stringMatching(reason) });
    expect(await runDlc(['check'], { env: stage.env, cwd: stage.dir })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(reason),
    });
    await stage.sql("ALTER TABLE sales ALTER shop SET DEFAULT 'online'");
    expect((await stage.rows(2)).map(({ price }) => price)).toEqual(['free', '1.00']);
  });
});

it('can be migrated by the TypeORM CLI', async () => {
  const env = { ...process.env, ...stage.env, TS_NODE_TRANSPILE_ONLY: 'true' };
  await promisify(execFile)('npm', ['run', 'typeorm', '--', 'migration:run'], { cwd: ROOT, env });
  expect(await stage.sql('SELECT * FROM sales, dlc.dead_letters')).toEqual([]);
});

it.each<[RegExp, NodeJS.ProcessEnv, object?]>([
  [/set DLC_TOKEN/, { HOST: '0.0.0.0' }],
  [/AMQP_URL: must be set/, { NODE_ENV: 'production', AMQP_URL: '' }],
  [
    /^environment: DATABASE_URL: expected a URL(?!.*hunter2)/,
    { DATABASE_URL: 'postgres://me:hunter2#@127.0.0.1/db' },
  ],
  [/^dlc.yaml:3: queues.a.retyr: unknown key/, {}, { queues: { a: { retyr: {} } } }],
])('refuses to start, saying %s', async (message, env, config = {}) => {
  const service = stage.launch(config, env);
  expect(await service.exited).toBe(1);
  expect(service.output).toMatch(message);
});
