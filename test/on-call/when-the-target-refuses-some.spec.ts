import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, sale, Stage } from '../support/stage';

let stage: Stage;
let service: Service;
let target: DataService;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  const channel = await stage.channel();
  await channel.assertQueue('priority', {
    maxPriority: 9,
    arguments: { 'x-queue-type': 'classic' },
  });
  const names = ['limited', 'told-to-wait', 'priority', 'large', 'renewed', 'twice'];
  service = await stage.start({
    sales: false,
    renewHoldAfter: '2s',
    queues: {
      ...Object.fromEntries(names.map((name) => [name, target.queue()])),
      fifo: target.queue({}, { fifo: true }),
    },
  });
});
afterAll(() => stage.close());
beforeEach(() => target.reset());

/** Each test leaves refused messages behind, which must not reach the target during the next. */
const leave = (queue: string) => service.post(`/api/queues/${queue}/pause`);

it.each<[string, string, number, object]>([
  ['draw 429', 'limited', 429, {}],
  ['draw 429 with Retry-After', 'told-to-wait', 429, { 'retry-after': '1' }],
  ['have a high priority and draw 403', 'priority', 403, {}],
  ['are the heads of FIFO groups and draw 503', 'fifo', 503, {}],
])('delivers 300 good messages behind 300 that %s', async (_, queue, status, headers) => {
  target.rule = ({ key }, response) =>
    key.startsWith('good') ? 200 : void response.writeHead(status, { ...headers }).end();
  const publish = (messageId: string, priority: number) =>
    stage.publish(
      sale(messageId),
      { messageId, priority, headers: { 'x-group-id': messageId } },
      queue,
    );
  await Promise.all(
    range(300).map((index) => publish(`refused-${index}`, queue === 'priority' ? 9 : 0)),
  );
  await service.depthsBecome({ state: 'holding' }, queue);
  await Promise.all(range(300).map((index) => publish(`good-${index}`, 0)));

  await eventually(() => expect(new Set(target.delivered).size).toBe(300));
  expect(target.requestsFor('refused-0').length).toBeLessThanOrEqual(20);
  await leave(queue);
});

it('delivers good messages behind more refused bytes than fit in hand', async () => {
  target.rule = ({ key }) => (key.startsWith('good') ? 200 : 429);
  for (const index of range(8))
    await stage.publish(Buffer.alloc(4_000_000), { messageId: `refused-${index}` }, 'large');
  await service.depthsBecome({ state: 'holding' }, 'large');

  const ids: string[] = [];
  for (const round of range(2)) {
    ids.push(...(await stage.publishSales(3, `good-${round}`, 'large')));
    await eventually(() => expect(target.delivered).toEqual(ids));
  }
  await service.deadLetters(0, 'queue=large');
  await leave('large');
});

it('keeps a message held, with its backoff, and counts it once, through renewals', async () => {
  target.rule = () => 502;
  const ids = await stage.publishSales(2, 'held', 'renewed');
  const { since } = await eventually(async () => {
    const depths = await service.depths('renewed');
    expect(depths).toMatchObject({ state: 'holding', held: 2 });
    return depths;
  });

  // The fifth wait is 4 s, which is longer than it takes to be renewed.
  await eventually(() => expect(target.requestsFor('held-0')).toHaveLength(6));
  const [, , , , fifth, sixth] = target.requestsFor('held-0');
  expect(sixth!.at - fifth!.at).toBeGreaterThanOrEqual(3900);
  await service.depthsBecome({ state: 'holding', held: 2, since }, 'renewed');
  expect((await service.get('/api/queues/renewed/stats')).totals.received).toBe(2);
  target.rule = () => 200;
  await eventually(() => expect(target.delivered).toEqual(ids));
});

it('gives a new outage on a quiet queue its own start', async () => {
  target.rule = () => 503;
  await stage.publishSales(5, 'first', 'twice');
  await service.depthsBecome({ state: 'holding', held: 5 }, 'twice');
  await eventually(async () => {
    for (const { messageId } of (await service.get('/api/queues/twice/held')).items)
      await service.post('/api/queues/twice/held/dead-letter', { messageId });
    expect((await service.get('/api/dead-letters?queue=twice')).total).toBe(5);
  });

  const before = Date.now();
  await stage.publishSales(1, 'second', 'twice');
  await service.depthsBecome({ state: 'holding', held: 1 }, 'twice');
  expect(Date.parse((await service.depths('twice')).since)).toBeGreaterThanOrEqual(before);
});
