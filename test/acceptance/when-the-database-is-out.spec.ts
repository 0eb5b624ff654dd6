import { rmSync } from 'node:fs';
import { startPostgres } from '../../src/service/local-servers';
import { eventually } from '../support/eventually';
import { scratchFolder } from '../support/scratch';
import { range, sale, SALES, Stage } from '../support/stage';

let stage: Stage;
afterEach(() => stage.close());

it('stores 100 good and 5 malformed sales that came while it was stopped, across two restarts', async () => {
  const dir = scratchFolder();
  const postgres = await startPostgres({ dir });
  stage = await Stage.create({ postgres });
  stage.onClose(() => postgres.kill().then(() => rmSync(dir, { recursive: true })));
  let service = await stage.start();
  await postgres.stop();

  await stage.publishSales(50);
  await Promise.all(range(50).map(() => stage.publish(sale('no id'))));
  await Promise.all(range(5).map((index) => stage.publish(`malformed ${index}`)));
  await service.depthsBecome({ state: 'holding', unacked: 100, ready: 0, deadLetters: null });
  await service.healthBecomes(503, {
    database: { status: 'down' },
    broker: { status: 'up' },
  });
  expect(await service.post('/db-service', sale('http'))).toMatchObject({
    status: 503,
    headers: { 'retry-after': '1' },
  });

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    await service.stop(signal);
    service = await stage.launch().listening();
    await service.depthsBecome({ state: 'holding', unacked: 100 });
  }
  await postgres.start();

  await service.drained();
  await stage.rows(100);
  await service.deadLetters(5);
  await service.healthBecomes(200);
});

it('holds when it stops answering without closing its sockets, and then recovers', async () => {
  stage = await Stage.create();
  const proxy = await stage.proxy(stage.databaseUrl);
  const service = await stage.start({}, { DATABASE_URL: proxy.url });
  await stage.expectNextSaleStored();
  await service.drained();

  proxy.freeze();
  await stage.publishSales(20);
  await Promise.all(range(20).map(() => stage.publish(sale('sale with no id'))));
  expect((await service.call('GET', '/health')).body.details.database).toMatchObject({
    status: 'down',
    message: 'No answer within 1200 ms',
  });
  await service.depthsBecome({ state: 'holding', unacked: 40 });
  proxy.open();

  await service.drained();
  await stage.rows(40, 'sale%');
  await service.deadLetters(0);
});

it('holds while it is read-only, and while the table is gone', async () => {
  stage = await Stage.create();
  const service = await stage.start();
  const setReadOnly = async (value: string) => {
    await stage.adminSql(
      `ALTER DATABASE ${stage.name} SET default_transaction_read_only = ${value}`,
    );
    await stage.adminSql(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${stage.name}'`,
    );
  };

  await setReadOnly('on');
  await stage.publishSales(10, 'first');
  await service.depthsBecome({ state: 'holding', reason: expect.stringContaining('read-only') });
  await service.healthBecomes(503, { database: { message: expect.stringMatching(/read-only/) } });
  await setReadOnly('off');
  await stage.rows(10);

  await stage.sql('ALTER TABLE sales RENAME TO moved');
  await stage.publishSales(10, 'second');
  await service.depthsBecome({
    state: 'holding',
    reason: expect.stringContaining('"sales" does not exist'),
  });
  await stage.sql('ALTER TABLE moved RENAME TO sales');
  await stage.rows(20);
  await service.deadLetters(0);
});

it('holds on the 503 of its own /db-service, and dead-letters on its 422', async () => {
  stage = await Stage.create();
  const other = await Stage.create();
  stage.onClose(() => other.close());
  const proxy = await other.proxy(other.databaseUrl);
  const dataService = await other.start({}, { DATABASE_URL: proxy.url });
  const service = await stage.start({
    queues: { [SALES]: { target: { http: { url: `${dataService.url}/db-service` } } } },
  });

  proxy.refuse();
  await stage.publishSales(5);
  await stage.publish(sale('x', '1,234'), { messageId: 'ambiguous' });
  await service.depthsBecome({ state: 'holding', reason: 'HTTP 503' });
  proxy.open();

  await other.rows(5);
  await eventually(async () =>
    expect((await service.deadLetterOf('ambiguous')).error).toMatch(/^HTTP 422: .*ambiguous/),
  );
});
