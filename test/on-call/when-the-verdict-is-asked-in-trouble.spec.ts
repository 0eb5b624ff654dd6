import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Proxy } from '../support/proxy';
import type { Service } from '../support/service';
import { SALES, Stage } from '../support/stage';

let stage: Stage;
let target: DataService;
let broker: Proxy;
let database: Proxy;

beforeEach(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  [broker, database] = [await stage.proxy(stage.amqpUrl), await stage.proxy(stage.databaseUrl)];
});
afterEach(() => stage.close());

const configOf = (more: object = {}) => ({
  sales: false,
  queues: { orders: target.queue(), ledger: target.queue({}, { fifo: true }) },
  ...more,
});
const proxied = () => ({ AMQP_URL: broker.url, DATABASE_URL: database.url });

function findingsBecome(service: Service, findings: object[]) {
  return eventually(async () => {
    const verdict = await service.get('/api/status');
    expect(verdict.findings).toMatchObject(findings);
    return verdict;
  });
}

it("drops a killed instance's share within seconds", async () => {
  const doomed = await stage.start(configOf());
  target.rule = () => 503;
  await stage.publishSales(3, 'order', 'orders');
  await doomed.depthsBecome({ held: 3 }, 'orders');
  const survivor = await stage.start(configOf());
  await survivor.depthsBecome({ state: 'holding', held: 3 }, 'orders');

  target.rule = () => 200;
  await doomed.stop('SIGKILL');
  await survivor.drained('orders');
  expect(await findingsBecome(survivor, [])).toMatchObject({ instances: 1 });
});

it('blames PostgreSQL and not a healthy target, and says what it cannot know', async () => {
  const service = await stage.start(configOf({ sales: true }), proxied());
  await service.put('queues/made');
  database.refuse();
  await stage.publishSales(1);
  await stage.publishSales(1, 'order', 'orders');
  await eventually(() => expect(target.delivered).toEqual(['order-0']));

  await eventually(async () => {
    const { findings, ...rest } = await service.get('/api/status');
    expect(rest).toMatchObject({ level: 'error', instances: null, deadLetters: null });
    expect(findings[0]).toMatchObject({ kind: 'database-down', since: expect.any(String) });
    expect(findings).toContainEqual(expect.objectContaining({ kind: 'holding', queue: SALES }));
    expect(new Set(findings.map(({ culprit }: any) => culprit))).toEqual(new Set(['database']));
  });
  expect(await service.get(`/api/queues/${SALES}/held`)).toMatchObject({ total: 1, partial: true });
  expect(await service.get('/api/queues/made')).toMatchObject({ locked: null, partial: true });
  const givenUp = await service.post(`/api/queues/${SALES}/held/dead-letter`, {
    messageId: 'sale-0',
  });
  expect(givenUp.status).toBe(503);

  const late = await stage.launch(configOf(), proxied()).listening();
  expect(await late.get('/api/queues')).toMatchObject({ partial: true });
  expect(await late.get('/api/queues/orders')).toMatchObject({ unacked: null, held: null });
  expect((await late.dlc('status')).stdout).toContain('Queues made through the API are not shown');

  database.open();
  await findingsBecome(late, []);
  await eventually(async () => expect((await late.dlc('status', '--check')).code).toBe(0));
  expect((await late.get('/api/queues')).partial).toBeUndefined();
});

it('tells one instance that has lost RabbitMQ from all of them, and shows a stored pause', async () => {
  const cutOff = await stage.start(configOf(), proxied());
  const other = await stage.start(configOf());
  broker.refuse();
  for (const service of [cutOff, other]) {
    await findingsBecome(service, [{ title: '1 of 2 instances cannot reach RabbitMQ' }]);
    await service.depthsBecome({ state: 'consuming' }, 'orders');
  }
  await cutOff.healthBecomes(503);
  await other.healthBecomes(200);

  await other.stop();
  await cutOff.post('/api/queues/ledger/pause');
  await findingsBecome(cutOff, [
    { title: 'RabbitMQ is down', advice: expect.stringContaining('still delivered') },
    { kind: 'paused', queue: 'ledger', since: expect.any(String) },
  ]);
});

it('counts collected dead letters, and names the queues that it does not collect from', async () => {
  const channel = await stage.channel();
  for (const queue of ['errors', 'work']) await channel.assertQueue(queue);
  await channel.consume('work', () => undefined);
  const collect = ['errors', 'absent', 'work'].map((queue) => ({ queue }));
  const service = await stage.start(configOf({ collect }));
  const death = { queue: 'billing', reason: 'rejected', count: 1 };
  await stage.publish('{}', { headers: { 'x-death': [death] } }, 'errors');
  await stage.publish('{}', {}, 'errors');

  const verdict = await findingsBecome(service, [
    { kind: 'not-collected', queue: 'absent', since: expect.any(String) },
    { kind: 'not-collected', queue: 'work', reason: expect.stringContaining('shared') },
    { title: '1 open dead letter of unknown origin' },
    { title: '1 open dead letter from billing' },
  ]);
  expect(verdict).toMatchObject({
    deadLetters: 2,
    origins: [{ queue: 'billing', deadLetters: 1, isOurs: false }, { queue: null }],
  });
  expect(await service.dlc('status')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Dead letters +2 open$/m),
  });
});

it('says that dead letters cannot be stored while PostgreSQL is up', async () => {
  const service = await stage.start(configOf());
  await stage.sql('ALTER TABLE dlc.originals RENAME TO mislaid');
  target.rule = () => 422;
  await stage.publishSales(1, 'order', 'orders');
  await findingsBecome(service, [{ kind: 'not-stored', culprit: 'database', severity: 'error' }]);

  await stage.sql('ALTER TABLE dlc.mislaid RENAME TO originals');
  await findingsBecome(service, [{ kind: 'dead-letters' }]);
});

it('names held messages beside traffic that flows, a waiting group and a paused job', async () => {
  const service = await stage.start(configOf());
  target.rule = ({ key }) => (key === 'limited-0' ? 429 : key.startsWith('bad') ? 422 : 200);
  await stage.publishSales(1, 'limited', 'orders');
  await eventually(async () => {
    await stage.publishSales(1, 'good', 'orders');
    const { findings } = await service.get('/api/status');
    expect(findings).toMatchObject([{ kind: 'held', count: 1, since: expect.any(String) }]);
  });

  await service.send('ledger', 'bad-entry');
  await stage.publishSales(30, 'bad', 'orders');
  await service.deadLetters(31);
  const job = await service.job({ filter: { queue: 'orders' }, ratePerSecond: 1 });
  await service.post(`/api/jobs/${job.id}/pause`);
  await eventually(async () =>
    expect((await service.get('/api/status')).findings).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ kind: 'waiting-groups', queue: 'ledger', count: 1 }),
        expect.objectContaining({ kind: 'job-paused', job: job.id, since: expect.any(String) }),
      ]),
    ),
  );
});
