import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';

let stage: Stage;
let target: DataService;
let both: [Service, Service];

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  const queues = {
    orders: target.queue(),
    secrets: target.queue({}, { encrypted: true }),
    flaky: target.queue({}, { retry: { initialInterval: '1h', maxInterval: '1h' } }),
  };
  const env = { DLC_ENCRYPTION_KEYS: randomBytes(32).toString('base64') };
  const start = () => stage.start({ sales: false, queues }, env);
  both = await Promise.all([start(), start()]);
});
afterAll(() => stage.close());
beforeEach(() => target.reset());

const onBoth = (check: (service: Service) => Promise<unknown>) => Promise.all(both.map(check));
const verdictBecomes = (expected: object) =>
  onBoth((service) =>
    eventually(async () => expect(await service.get('/api/status')).toMatchObject(expected)),
  );

/** `/metrics` is about one instance, so it tells which of the two has a queue's one message. */
async function bystanderOf(queue: string) {
  const none = `dlc_queue_messages{queue="${queue}",place="unacked"} 0`;
  const isIdle = await onBoth(async (service) => (await service.get('/metrics')).includes(none));
  expect(isIdle.filter(Boolean)).toHaveLength(1);
  return both[isIdle.indexOf(true)]!;
}

it('shows the same hold on both, and ends a Retry-After on both', async () => {
  await verdictBecomes({ level: 'well', headline: 'All is well', findings: [], instances: 2 });
  target.rule = () => 502;
  const ids = await stage.publishSales(7, 'order', 'orders');
  await onBoth((service) =>
    service.depthsBecome({ state: 'holding', unacked: 7, held: 7 }, 'orders'),
  );
  target.rule = (_, response) => void response.writeHead(503, { 'retry-after': '3600' }).end();

  await eventually(async () => {
    const { items } = await both[0].get('/api/queues/orders/held');
    const waits = items.map(({ nextTryAt }: any) => Date.parse(nextTryAt) - Date.now() > 3_000_000);
    expect(waits).toEqual(ids.map(() => true));
  });
  const holding = { kind: 'holding', queue: 'orders', culprit: 'target', count: 7 };
  await verdictBecomes({
    level: 'error',
    findings: [{ ...holding, quietUntil: expect.any(String) }],
  });
  const paged = [];
  for (let turn = 0, cursor = ''; turn < 3; turn++) {
    const page = await both[turn % 2]!.get(`/api/queues/orders/held?limit=3${cursor}`);
    expect(page).toMatchObject({ total: 7, next: turn < 2 ? expect.any(String) : null });
    paged.push(...page.items.map(({ messageId }: any) => messageId));
    cursor = `&cursor=${page.next}`;
  }
  expect(paged.sort()).toEqual(ids);
  expect(await both[1].dlc('status', '--check')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('dlc held try-now orders'),
  });

  target.rule = () => 200;
  expect((await both[1].dlc('held', 'try-now', 'orders')).stdout).toContain('7 held messages');
  await eventually(() => expect(target.delivered).toEqual(ids));
  await verdictBecomes({ level: 'well' });
  expect((await both[0].get('/api/audit')).items).toMatchObject([
    { action: 'queue.try-now', subject: 'orders', details: { messages: 7 } },
  ]);
});

it('says that a try which was under way delivered the message that was given up on', async () => {
  let running: ServerResponse | undefined;
  target.rule = (_, response) => (target.requests.length < 2 ? 502 : void (running = response));
  await stage.publish('{}', { messageId: 'late' }, 'orders');
  await onBoth((service) => service.depthsBecome({ held: 1 }, 'orders'));
  await eventually(() => expect(running).toBeDefined());

  const bystander = await bystanderOf('orders');
  const answer = bystander.post('/api/queues/orders/held/dead-letter', { messageId: 'late' });
  await eventually(async () =>
    expect(await stage.sql('SELECT FROM dlc.instance_calls WHERE is_taken')).toHaveLength(1),
  );
  running!.writeHead(200).end();

  expect(await answer).toMatchObject({ status: 202, body: { outcome: 'delivered' } });
  expect((await bystander.get('/api/audit')).items[0]).toMatchObject({
    action: 'queue.give-up',
    details: { messageId: 'late', outcome: 'delivered' },
  });
  const again = await bystander.post('/api/queues/orders/held/dead-letter', { messageId: 'late' });
  expect(again.status).toBe(404);
});

it('shows and gives up on an encrypted message of the other, and writes none of it in clear', async () => {
  await stage.sql(`
    CREATE TABLE passed (answer text);
    CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS
      'BEGIN INSERT INTO passed VALUES (NEW.answer); RETURN NEW; END';
    CREATE TRIGGER keep AFTER UPDATE OF answer ON dlc.instance_calls FOR EACH ROW EXECUTE FUNCTION keep()`);
  target.rule = (_, response) => void response.writeHead(502).end('no card 4111-1111');
  await stage.publish('card 4111-1111', { messageId: '../a', headers: { tenant: 7 } }, 'secrets');
  await onBoth((service) => service.depthsBecome({ held: 1 }, 'secrets'));
  const bystander = await bystanderOf('secrets');

  expect(await bystander.get('/api/queues/secrets/held/message?messageId=../a')).toMatchObject({
    body: 'card 4111-1111',
    encoding: 'utf8',
    headers: { tenant: 7 },
    error: 'HTTP 502: no card 4111-1111',
  });
  expect((await bystander.dlc('held', 'show', 'secrets', '../a')).stdout).toMatch(/^ +card 4111/m);
  const written = await stage.sql(
    'SELECT answer FROM passed UNION SELECT report::text FROM dlc.instances',
  );
  expect(JSON.stringify(written)).toContain('sealedError');
  for (const secret of ['4111-1111', btoa('card 4111-1111')])
    expect(JSON.stringify(written)).not.toContain(secret);

  const answer = await bystander.post('/api/queues/secrets/held/dead-letter', {
    messageId: '../a',
  });
  expect(answer).toMatchObject({ status: 202, body: { outcome: 'dead-letter' } });
  await verdictBecomes({
    level: 'warning',
    findings: [{ kind: 'dead-letters', queue: 'secrets' }],
  });
});

it('names a queue whose tries have begun to fail, and forgets an instance as soon as it has stopped', async () => {
  await stage.publishSales(50, 'good', 'flaky');
  await eventually(() => expect(target.delivered).toHaveLength(50));
  target.rule = () => 500;
  await stage.publishSales(6, 'flaky', 'flaky');
  const failing = { kind: 'failing', queue: 'flaky', count: 6, since: expect.any(String) };
  await verdictBecomes({ level: 'error', findings: [failing, { kind: 'dead-letters' }] });

  await both[1].stop();
  expect(await both[0].get('/api/status')).toMatchObject({ instances: 1 });
});
