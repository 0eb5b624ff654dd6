import type { ServerResponse } from 'node:http';
import { eventually } from '../support/eventually';
import { Stage } from '../support/stage';

let stage: Stage;
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

it('lets a call finish under a pause, however long, and resumes beside it', async () => {
  const target = await stage.dataService();
  const queues = { orders: target.queue({ timeout: '5m', concurrency: 2 }) };
  const service = await stage.start({ sales: false, shutdownTimeout: 0, queues });
  const slow: ServerResponse[] = [];
  target.rule = ({ key }, response) => (key === 'slow-0' ? void slow.push(response) : 200);
  await stage.publishSales(1, 'slow', 'orders');
  await eventually(() => expect(slow).toHaveLength(1));

  await service.post('/api/queues/orders/pause');
  await stage.publishSales(1, 'later', 'orders');
  await service.depthsBecome({ state: 'paused', unacked: 1, ready: 1 }, 'orders');
  await service.post('/api/queues/orders/resume');
  await eventually(() => expect(target.delivered).toEqual(['later-0']));

  expect(slow[0]!.socket?.destroyed).toBe(false);
  slow[0]!.end();
  await service.drained('orders');
  expect(target.requestsFor('slow-0')).toHaveLength(1);
});

it('goes on retrying while the database is out, and lets no long wait keep others back', async () => {
  const [target, proxy] = [await stage.dataService(), await stage.proxy(stage.databaseUrl)];
  const queues = {
    quick: target.queue({}, { retry: { initialInterval: 50 } }),
    patient: target.queue({ concurrency: 1 }, { retry: { initialInterval: '1h' } }),
  };
  const service = await stage.start({ sales: false, queues }, { DATABASE_URL: proxy.url });
  target.rule = ({ key, headers }) =>
    key.startsWith('good') || headers['x-dlc-attempt'] === '3' ? 200 : 500;
  proxy.refuse();

  await stage.publishSales(1, 'third-time', 'quick');
  // Several times the prefetch.
  await stage.publishSales(200, 'failing', 'patient');
  await stage.publishSales(1, 'good', 'patient');
  await eventually(() => expect(target.delivered).toEqual(['good-0', 'third-time-0']));

  proxy.open();
  await service.depthsBecome({ state: 'consuming', retrying: 200, unacked: 0 }, 'patient');
  expect(target.requests).toHaveLength(204);
});

it('loses no expired message that the collector has in hand at a stop', async () => {
  const proxy = await stage.proxy(stage.databaseUrl);
  const config = { sales: false, queues: { reminders: {} } };
  const before = await stage.start(config, { DATABASE_URL: proxy.url });
  proxy.refuse();
  await before.send('reminders', { body: 'late', ttl: 50 });
  await before.healthBecomes(503, {
    queues: { collectors: { 'reminders.dead-letters': { state: 'holding', unacked: 1 } } },
  });
  await before.stop();

  await (await stage.start(config)).deadLetters(1, 'cause=expired');
});
