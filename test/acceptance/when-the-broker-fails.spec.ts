import { rmSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { startRabbit, type LocalRabbit } from '../../src/local-servers';
import { eventually } from '../support/eventually';
import { scratchFolder } from '../support/scratch';
import { range, sale, SALES, Stage } from '../support/stage';

const dir = scratchFolder();
let rabbit: LocalRabbit;
let stage: Stage;

beforeAll(async () => {
  rabbit = await startRabbit({
    dir,
    config: 'consumer_timeout = 2000',
    advancedConfig: '[{rabbit, [{channel_tick_interval, 200}]}].',
  });
});
afterAll(() => rabbit.kill().then(() => rmSync(dir, { recursive: true })));
beforeEach(async () => (stage = await Stage.create({ rabbit })));
afterEach(() => stage.close());

it('outlasts the consumer timeout and 25 reconnects with no attempt spent', async () => {
  const [target, proxy] = [await stage.dataService(), await stage.proxy(stage.amqpUrl)];
  const service = await stage.start(
    { queues: { [SALES]: target.queue() } },
    { AMQP_URL: proxy.url },
  );
  target.rule = () => 502;
  const names = await stage.publishSales(10);
  for (const index of range(10)) {
    names.push(`no-id-${index}`);
    await stage.publish(sale(`no-id-${index}`));
  }

  await eventually(() =>
    expect(service.output).toMatch(/is not consumed: .*(timed out|cancelled)/),
  );
  for (let cuts = 0; cuts < 25; cuts++) {
    await service.depthsBecome({ state: 'holding', unacked: 20 });
    const reconnected = proxy.connections + 4;
    proxy.cut();
    await eventually(() => expect(proxy.connections).toBeGreaterThanOrEqual(reconnected));
  }
  await service.depthsBecome({ state: 'holding', unacked: 20 });
  target.rule = () => 200;

  await eventually(() => expect(target.delivered).toHaveLength(20));
  await service.drained();
  const delivered = target.requests.filter(({ status }) => status === 200);
  expect(delivered.map(({ body }) => JSON.parse(body.toString()).sale.itemName).sort()).toEqual(
    names.sort(),
  );
  expect(delivered.every(({ headers }) => headers['x-dlc-attempt'] === '1')).toBe(true);
  await service.deadLetters(0);
});

it('renews a hold before the consumer timeout closes the channel', async () => {
  const target = await stage.dataService();
  const service = await stage.start({ renewHoldAfter: 500, queues: { [SALES]: target.queue() } });
  target.rule = () => 503;
  const ids = await stage.publishSales(5);

  await eventually(() =>
    expect(target.requests.at(-1)!.at - target.requests[0]!.at).toBeGreaterThan(3000),
  );
  target.rule = () => 200;
  await eventually(() => expect(target.delivered).toEqual(ids));
  expect(service.output).not.toContain('is not consumed');
});

it('lets no old answer settle a new delivery when the connection is cut', async () => {
  const [target, proxy] = [await stage.dataService(), await stage.proxy(stage.amqpUrl)];
  const service = await stage.start(
    { queues: { [SALES]: target.queue() } },
    { AMQP_URL: proxy.url },
  );
  const slow: ServerResponse[] = [];
  target.rule = (_, response) => void slow.push(response);
  const ids = await stage.publishSales(10);
  await eventually(() => expect(slow).toHaveLength(10));

  target.rule = () => 502;
  proxy.cut();
  await service.depthsBecome({ state: 'holding', unacked: 10 });
  expect(slow.every((response) => response.socket?.destroyed ?? true)).toBe(true);
  for (const response of slow) response.end();

  await service.stop('SIGKILL');
  await eventually(async () => expect(await stage.ready(SALES)).toBe(ids.length));
});

it('keeps a waiting retry and a pause across restarts of service and broker, and starts with the broker down', async () => {
  const target = await stage.dataService();
  const config = {
    queues: {
      [SALES]: target.queue({}, { retry: { initialInterval: '5s' } }),
      paused: target.queue(),
    },
  };
  const before = await stage.start(config);
  target.rule = () => (target.requests.length === 1 ? 500 : 200);
  await stage.publishSales(1);
  await before.depthsBecome({ retrying: 1, unacked: 0 });
  await before.post('/api/queues/paused/pause');
  await stage.publishSales(1, 'paused', 'paused');
  await before.stop('SIGKILL');
  await rabbit.stop();

  const service = await stage.launch(config).listening();
  expect(await service.healthBecomes(503)).toMatchObject({
    broker: { status: 'down', since: expect.any(String) },
    queues: { depths: { [SALES]: { state: 'disconnected', ready: null, deadLetters: 0 } } },
  });
  expect((await service.post('/db-service', sale('http'))).status).toBe(200);
  await rabbit.start();

  await eventually(() => expect(target.delivered).toEqual(['sale-0']));
  expect(target.requests[1]!.headers['x-dlc-attempt']).toBe('2');
  await service.healthBecomes(200);
  await service.depthsBecome({ state: 'paused', ready: 1 }, 'paused');
});
