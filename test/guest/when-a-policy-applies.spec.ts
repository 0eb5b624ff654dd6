import { Client } from 'pg';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import { range, sale, SALES, Stage } from '../support/stage';

// Except in the last test, the service has no management URL, and so cannot see the policies.

let stage: Stage;
let target: DataService;
beforeEach(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
});
afterEach(() => stage.close());

const orders = (settings: object = {}, top: object = {}) => ({
  sales: false,
  queues: { orders: target.queue({}, settings) },
  ...top,
});

/** Publishes again whatever a full queue refuses, as a careful producer does. */
async function publishAll(count: number, prefix: string, queue = 'orders') {
  const ids = range(count).map((index) => `${prefix}-${index}`);
  for (let start = 0; start < count; start += 50) {
    const publish = (messageId: string) =>
      eventually(() => stage.publish(sale(messageId), { messageId }, queue));
    await Promise.all(ids.slice(start, start + 50).map(publish));
  }
  return ids.sort();
}

function targetHasBeenTriedFor(milliseconds: number) {
  const since = Date.now();
  return eventually(() => expect(target.requests.at(-1)!.at - since).toBeGreaterThan(milliseconds));
}

function allDelivered(ids: string[]) {
  return eventually(() => expect([...new Set(target.delivered)]).toEqual(ids));
}

async function lockTable(table: string) {
  const client = new Client(stage.databaseUrl);
  await client.connect();
  await client.query(`BEGIN; LOCK ${table}`);
  stage.onClose(() => client.end());
  return () => client.query('COMMIT');
}

describe('with a delivery limit', () => {
  // With a limit of 0, a single return would drop the message.
  beforeEach(() => stage.policy({ 'delivery-limit': 0 }));

  it('spends no delivery on renewals, pauses or restarts, with target and database out', async () => {
    const proxy = await stage.proxy(stage.databaseUrl);
    const queues = { orders: target.queue(), refunds: target.queue() };
    const config = { sales: false, renewHoldAfter: 500, queues };
    const env = { DATABASE_URL: proxy.url };
    let service = await stage.start(config, env);
    target.rule = ({ key }) => (key.startsWith('bad') ? 422 : 503);
    const held = await publishAll(20, 'held');
    await service.depthsBecome({ state: 'holding', unacked: 20 }, 'orders');

    await service.post('/api/queues/orders/pause');
    await service.depthsBecome({ state: 'paused', ready: 20, unacked: 0 }, 'orders');
    await service.post('/api/queues/orders/resume');
    await service.depthsBecome({ state: 'holding', unacked: 20 }, 'orders');

    proxy.refuse();
    const bad = await publishAll(20, 'bad', 'refunds');
    await eventually(() => expect(bad.filter((id) => !target.requestsFor(id)[0])).toEqual([]));
    await targetHasBeenTriedFor(2000);
    await service.stop();
    service = await stage.launch(config, env).listening();
    await targetHasBeenTriedFor(1500);

    proxy.open();
    target.rule = ({ key }) => (key.startsWith('bad') ? 422 : 200);
    await allDelivered(held);
    await service.healthBecomes(200);
    await service.deadLetters(20);
    await service.deadLetters(20, 'cause=invalid');
  });

  it('spends none on pauses while a backlog drains', async () => {
    await (await stage.start({})).stop();
    await stage.publishSales(30_000, 'sale');
    const service = await stage.start({});
    for (let pauses = 0; pauses < 3; pauses++) {
      await service.post(`/api/queues/${SALES}/pause`);
      await service.depthsBecome({ state: 'paused', unacked: 0 });
      await service.post(`/api/queues/${SALES}/resume`);
      await service.depthsBecome({ state: 'consuming' });
    }

    await service.drained(SALES);
    expect(await stage.sql('SELECT count(*)::int FROM sales')).toEqual([{ count: 30_000 }]);
  });

  it('spends none on large messages that arrive under a prefetch meant for small ones', async () => {
    const service = await stage.start(orders());
    await service.post('/api/queues/orders/pause');
    await service.depthsBecome({ state: 'paused' }, 'orders');
    await stage.consumersBecome('orders', 0);
    const ids = await publishAll(5, 'small');
    for (const messageId of range(16).map((index) => `large-${index}`)) {
      await stage.publish(Buffer.alloc(4 * 1024 * 1024), { messageId }, 'orders');
      ids.push(messageId);
    }
    await service.post('/api/queues/orders/resume');

    await allDelivered(ids.sort());
    await service.deadLetters(0);
  });

  it('spends none on a FIFO backlog of large messages, and reads it once', async () => {
    const config = orders({ fifo: true });
    await (await stage.start(config)).stop();
    const ids = range(40).map((index) => `large-${index}`);
    for (const messageId of ids)
      await stage.publish(Buffer.alloc(2 * 1024 * 1024), { messageId }, 'orders');
    const service = await stage.start(config);

    await eventually(() => expect(target.requests.map(({ key }) => key)).toEqual(ids));
    await service.deadLetters(0);
  });

  it('spends none on large messages behind a small one in a REST receive', async () => {
    const service = await stage.start({ sales: false, queues: { inbox: {} } });
    await stage.publish('small', {}, 'inbox');
    for (const index of range(9))
      await stage.publish(Buffer.alloc(9 * 1024 * 1024, String(index)), {}, 'inbox');

    expect(await service.receiveAll('inbox', 10)).toHaveLength(10);
    await service.deadLetters(0);
  });
});

it('leaves a FIFO queue alone while the database is out, after one return', async () => {
  await stage.policy({ 'delivery-limit': 1 });
  const service = await stage.start(orders({ fifo: true }, { renewHoldAfter: 300 }));
  const unlock = await lockTable('dlc.receipts');
  const ids = range(5).map((index) => `fifo-${index}`);
  for (const messageId of ids) await stage.publish('{}', { messageId }, 'orders');
  await service.depthsBecome({ state: 'holding', unacked: 0, ready: 5 }, 'orders');
  await unlock();

  await eventually(() => expect(target.requests.map(({ key }) => key)).toEqual(ids));
  await service.deadLetters(0);
});

it.each<[string, object]>([
  ['a length limit', { 'max-length': 100 }],
  ['a length limit that drops the oldest', { 'max-length': 100, overflow: 'drop-head' }],
  ['a TTL', { 'message-ttl': 1000 }],
])('loses no dead letter to %s on its dead-letter queue', async (_, policy) => {
  await stage.policy(policy, 'dead-letters$');
  const service = await stage.start(orders());
  const unlock = await lockTable('dlc.dead_letters');
  target.rule = ({ key }) => (key.startsWith('bad') ? 422 : 200);

  // More than the collector can have in hand.
  await publishAll(3500, 'bad');
  await allDelivered(await publishAll(10, 'good'));
  await service.depthsBecome(
    { state: 'holding', reason: expect.stringContaining('Dead letters cannot be stored') },
    'orders',
  );
  await unlock();
  await service.deadLetters(3500);
  await service.drained('orders');
});

it('lets a retry outwait `expires`, and a paused queue too', async () => {
  await stage.policy({ expires: 4000 });
  const service = await stage.start({
    sales: false,
    queues: {
      orders: target.queue({}, { retry: { initialInterval: '9s' } }),
      paused: target.queue(),
    },
  });
  await service.post('/api/queues/paused/pause');
  await stage.consumersBecome('paused', 0);
  const waiting = await publishAll(3, 'waiting', 'paused');
  target.rule = ({ key, headers }) =>
    key.startsWith('retried') && headers['x-dlc-attempt'] === '1' ? 500 : 200;

  const retried = await publishAll(3, 'retried');
  await allDelivered(retried);
  await service.post('/api/queues/paused/resume');
  await allDelivered([...retried, ...waiting]);
});

it('drains a queue with a length limit while every try fails, and counts every message', async () => {
  await stage.policy({ 'max-length': 100 });
  const service = await stage.start(orders({ retry: { maxAttempts: 100, initialInterval: '5s' } }));
  target.rule = () => 500;
  const ids = await publishAll(1000, 'order');

  await eventually(async () => {
    const { ready, unacked, retrying } = await service.depths('orders');
    expect([ready + unacked + retrying, retrying > 900]).toEqual([1000, true]);
  });
  target.rule = () => 200;
  await allDelivered(ids);
  await service.drained('orders');
});

it.each(['classic', 'quorum'])(
  'pushes nothing out of a full %s queue that drops its oldest',
  async (type) => {
    await (await stage.channel()).assertQueue('orders', { arguments: { 'x-queue-type': type } });
    await stage.policy({ 'max-length': 20 }, '^orders$');
    const service = await stage.start({
      sales: false,
      renewHoldAfter: 500,
      queues: { orders: target.queue({ concurrency: 8 }) },
    });
    target.rule = () => 503;
    const ids: string[] = [];
    // Ten at a time, until the consumer has all that it will take and the queue is at its limit.
    const fill = async (count: number) => {
      ids.push(...(await publishAll(count, `order-${ids.length}`)));
      await eventually(async () => {
        const { ready, unacked } = await service.depths('orders');
        expect([ready + unacked, ready === 0 || unacked >= 64]).toEqual([ids.length, true]);
      });
    };
    while (ids.length < 80) await fill(10);
    await fill(4);

    await targetHasBeenTriedFor(2500);
    target.rule = () => 200;
    await allDelivered(ids.sort());
  },
);

it('never repeats a move because its neighbour was refused', async () => {
  await stage.policy({ 'max-length': 20 }, '^due$');
  await stage.start({
    sales: false,
    queues: { reminders: { ttl: 100, deadLetterQueue: 'due' }, due: {} },
  });
  const channel = await stage.channel();
  const moved: string[] = [];
  await channel.prefetch(5);
  await channel.consume('due', (message) => {
    moved.push(message!.properties.messageId);
    setTimeout(() => channel.ack(message!), 10);
  });

  const ids = await publishAll(400, 'reminder', 'reminders');
  await eventually(() => expect(new Set(moved).size).toBe(400));
  await stage.readyBecomes('due', 0);
  expect(moved.sort()).toEqual(ids);
});

it('drops no held Nest request where queues are quorum queues by default', async () => {
  await (
    await stage.channel()
  ).assertQueue('sales-rpc-queue', { arguments: { 'x-queue-type': 'quorum' } });
  await stage.policy({ 'delivery-limit': 2 }, '^sales-rpc-queue$');
  const service = await stage.start({ renewHoldAfter: 100 });
  await stage.sql('ALTER TABLE sales RENAME TO moved');
  const request = `{"pattern":"sales.record","data":${sale('held')}}`;
  await stage.publish(request, { messageId: 'held' }, 'sales-rpc-queue');

  // Probes slow to one a second, so this many tries outlast more renewals than the limit allows.
  await eventually(async () => {
    const { items } = await service.get('/api/queues/sales-rpc-queue/held');
    expect(items[0]?.tries).toBeGreaterThan(13);
  });
  await stage.sql('ALTER TABLE moved RENAME TO sales');
  await stage.rows(1);
  await service.drained(SALES);
});

it('moves nothing into a queue that the management API shows to drop messages', async () => {
  await stage.policy({ expires: 3_600_000 }, '^due$');
  const service = await stage.start(
    { sales: false, queues: { reminders: { ttl: 100, deadLetterQueue: 'due' }, due: {} } },
    { DLC_MANAGEMENT_URL: JSON.parse(process.env.TEST_SERVERS!).rabbit.managementUrl },
  );

  await publishAll(3, 'reminder', 'reminders');
  await service.deadLetters(3, 'cause=expired');
});
