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
  const tokens = [{ name: 'night shift', role: 'operator', token: 'token' }];
  service = await stage.start(
    { access: { tokens }, queues: { orders: target.queue() } },
    { DLC_TOKEN: 'other' },
  );
  service.token = 'token';
});
afterAll(() => stage.close());
beforeEach(() => {
  target.reset();
  target.rule = () => 400;
});

async function deadOrder(messageId: string, body: string) {
  await stage.publish(body, { messageId, headers: { tenant: 'a' } }, 'orders');
  const { id } = await service.deadLetterOf(messageId);
  target.requests = [];
  return id;
}

const failsAgain = (id: string, replays: number) =>
  eventually(async () =>
    expect(await service.get(`/api/dead-letters/${id}`)).toMatchObject({ status: 'open', replays }),
  );

it('patches one field, leaves every other digit alone, and sends only the edited copy', async () => {
  const id = await deadOrder('digits', '{"id":9007199254740993,"price":110.10,"state":"bad"}');
  target.rule = () => 200;
  const request = `{"action":"replay","filter":{"ids":[${id}]},"patch":[{"op":"replace","path":"/state","value":1.50}]}`;

  await service.jobBecomes((await service.post('/api/jobs', request)).body, {
    state: 'done',
    succeeded: 1,
  });
  expect(target.requests.map(({ body }) => body.toString())).toEqual([
    '{"id":9007199254740993,"price":110.10,"state":1.50}',
  ]);
});

it('sends the second edit after a wrong first one, with both and the original on record', async () => {
  const id = await deadOrder('twice', 'original');
  await service.post(`/api/dead-letters/${id}/replay`, { body: 'wrong' });
  await failsAgain(id, 1);
  target.rule = () => 200;
  await service.post(`/api/dead-letters/${id}/replay`, { body: 'right' });

  await service.deadLetterOf('twice', 'resolved');
  expect(target.requests.map(({ body }) => body.toString())).toEqual(['wrong', 'right']);
  const bodies = await Promise.all(
    ['', '?replay=1', '?replay=2'].map((query) =>
      service.get(`/api/dead-letters/${id}/body${query}`),
    ),
  );
  expect(bodies).toEqual(['original', 'wrong', 'right']);
});

it('replays one message 200 times, and neither body nor headers grow', async () => {
  const id = await deadOrder('stubborn', '{"n":1.0}');
  const channel = await stage.channel();
  await channel.assertQueue('watcher');
  await channel.bindQueue('watcher', 'dlc.errors', 'orders');
  const sizes: number[] = [];
  await channel.consume(
    'watcher',
    (message) => sizes.push(JSON.stringify(message?.properties).length),
    { noAck: true },
  );

  for (let replay = 1; replay <= 200; replay++) {
    await eventually(async () =>
      expect((await service.post(`/api/dead-letters/${id}/replay`)).status).toBe(200),
    );
  }
  await failsAgain(id, 200);
  expect(new Set(target.requests.map(({ body }) => body.toString()))).toEqual(
    new Set(['{"n":1.0}']),
  );
  await eventually(() => expect(sizes).toHaveLength(200));
  // Only the digits of the replay's number differ.
  expect(Math.max(...sizes) - Math.min(...sizes)).toBe(2);
  expect(await service.get(`/api/dead-letters/${id}`)).toMatchObject({
    headers: { tenant: 'a' },
    attempts: 201,
  });
}, 240_000);

it('tries a patch dry, and then moves each sale’s own value into place', async () => {
  await Promise.all(
    range(30).map((index) =>
      stage.publish(
        `{"sale":{"itemName":"moved-${index}","cost":${index < 2 ? '"free"' : `${index}.10`}}}`,
      ),
    ),
  );
  await stage.publish('{"sale":{"itemName":"moved-none"}}', { messageId: 'none' });
  const [{ cause }] = await service.deadLetters(31, 'queue=sales-event-queue');
  const request = {
    filter: { cause },
    patch: [{ op: 'move', from: '/sale/cost', path: '/sale/price' }],
  };

  const dryRun = await service.job({ ...request, dryRun: true });
  expect(dryRun).toMatchObject({
    total: 31,
    unfit: 1,
    valid: 28,
    destinations: [{ queue: 'sales-event-queue', count: 31, problem: null }],
  });
  expect(dryRun.samples[0]).toMatchObject({
    before: expect.stringMatching(/"cost":\d+\.10/),
    after: expect.stringMatching(/"price":\d+\.10/),
  });
  expect(
    (await service.deadLetters(31, `cause=${cause}`)).every(({ replays }) => replays === 0),
  ).toBe(true);

  await service.jobBecomes(await service.job(request), {
    state: 'done',
    total: 31,
    sent: 30,
    succeeded: 28,
    failed: 3,
    notSent: 1,
  });
  expect(await stage.rows(28, 'moved-%')).toContainEqual({ itemname: 'moved-29', price: '29.10' });
  expect((await service.deadLetterOf('none')).note).toMatch(/nothing at \/sale\/cost/);
});

it('replays a sale whose id was reused under a new id', async () => {
  await stage.publish(sale('reused', '1'), { messageId: 'reused' });
  await stage.rows(1, 'reused');
  await stage.publish(sale('reused', '2'), { messageId: 'reused' });
  const { id } = await service.deadLetterOf('reused');
  const validWith = async (newId: boolean) =>
    (await service.job({ filter: { ids: [id] }, newId, dryRun: true })).valid;
  expect([await validWith(false), await validWith(true)]).toEqual([0, 1]);
  expect(
    (
      await service.post(`/api/dead-letters/${id}/replay`, {
        destination: 'sales-dead-letter-queue',
      })
    ).status,
  ).toBe(422);
  await service.post(`/api/dead-letters/${id}/replay`, { newId: true });

  await service.deadLetterOf('reused', 'resolved');
  await stage.rows(2, 'reused');
});

it('discards with a reason and undoes it, and the audit log says who did', async () => {
  const id = await deadOrder('unwanted', '{}');
  const discard = await service.job({
    action: 'discard',
    filter: { ids: [id] },
    reason: 'a test order',
  });
  expect(await service.deadLetterOf('unwanted', 'discarded')).toMatchObject({
    note: 'a test order',
  });
  await service.job({ action: 'restore', filter: { job: discard.id } });
  await service.deadLetterOf('unwanted');
  await service.post('/api/queues/orders/pause');
  await service.post('/api/queues/orders/resume');

  const { items } = await service.get('/api/audit?limit=4');
  expect(items.map(({ action }: any) => action)).toEqual([
    'queue.resume',
    'queue.pause',
    'job.restore',
    'job.discard',
  ]);
  expect(items[3]).toMatchObject({
    who: 'night shift',
    at: expect.any(String),
    details: { reason: 'a test order', total: 1 },
  });
});

it.each([
  [{ action: 'discard', filter: {} }, /^reason: missing/],
  [{ action: 'replay' }, /^filter: missing/],
  [{ action: 'replay', filter: { qeue: 'a' } }, /^filter.qeue: unknown key/],
  [{ action: 'replay', filter: { queue: '' } }, /^filter.queue/],
  [{ action: 'replay', filter: { status: 'discarded' } }, /restore these first/],
  [{ action: 'replay', filter: {}, patch: [{ op: 'move', path: '/a' }] }, /^patch/],
  [{ action: 'replay', filter: {}, patch: '[{"op":"remove","path":"a"}]' }, /JSON Pointer/],
])('refuses the job %j', async (request, detail) => {
  expect(await service.post('/api/jobs', request)).toMatchObject({
    status: 400,
    body: { detail: expect.stringMatching(detail) },
  });
});

it('removes closed dead letters after the retention period, and never an open one', async () => {
  const { total: open } = await service.get('/api/dead-letters');
  await stage.sql(
    "UPDATE dlc.dead_letters SET failed_at = now() - interval '400 days', changed_at = now() - interval '31 days'",
  );
  await service.job({ action: 'discard', filter: { messageId: 'unwanted' }, reason: 'just now' });
  await service.deadLetterOf('unwanted', 'discarded');
  await service.stop();
  service = await stage.start();

  await service.deadLetters(0, 'status=resolved');
  await service.deadLetters(1, 'status=discarded');
  await service.deadLetters(open - 1);
  expect(
    await stage.sql(
      `SELECT id FROM dlc.originals UNION SELECT dead_letter_id FROM dlc.replays
       EXCEPT SELECT id FROM dlc.dead_letters`,
    ),
  ).toEqual([]);
  expect((await service.get('/api/audit')).items[0]).toMatchObject({
    who: 'system',
    action: 'retention.remove',
  });
});
