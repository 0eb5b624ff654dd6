import { randomBytes } from 'node:crypto';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, sale, Stage } from '../support/stage';
import { startRelease } from './release';

const env = { DLC_ENCRYPTION_KEYS: randomBytes(32).toString('base64') };
const ODD_BODY = Buffer.from([0, 255, 128, 10]);
const ODD_HEADERS = {
  text: 'nul \0 and é 日本',
  bytes: Buffer.from([0, 1, 254]),
  count: 70_000,
  ratio: 2.5,
  flag: false,
  nothing: null,
  nested: { list: [1, 'two', { three: true }] },
  at: { '!': 'timestamp', value: 1_700_000_000 },
  price: { '!': 'decimal', value: { places: 2, digits: 1999 } },
};
const JOB_IDS = range(30).map((index) => `job-${index}`);
const inGroup = (id: string) => ({ id, body: id, groupId: id.split('-')[0] });
const idsOf = (messages: any[]) => messages.map(({ id }) => id).sort();

let stage: Stage;
let target: DataService;
let service: Service;
let config: object;
/** What the released version said just before it stopped. */
let before: { job: any; locks: any[]; fifoLocks: any[]; deadLetters: any[] };

async function storeDeadLettersAndAJob(old: Service) {
  await stage.publishSales(JOB_IDS.length, 'job', 'orders');
  await stage.publish(ODD_BODY, { messageId: 'odd', headers: ODD_HEADERS, type: 'kind' }, 'errors');
  await stage.publish('bad sale', { messageId: 'bad-sale' });
  await old.send('secrets', { id: 'secret-dead', body: 'card 1' });
  await old.send('ledger', ...['stuck-1', 'stuck-2', 'stuck-3', 'free-1'].map(inGroup));
  await old.deadLetters(JOB_IDS.length + 4);
  const job = await old.job({ filter: { queue: 'orders' } });
  return old.jobBecomes(job, { state: 'paused', sent: 10, failed: 10 });
}

async function storeWaitingMessages(old: Service) {
  await old.put('queues/inbox', { ackTimeout: '1h', encrypted: true });
  await old.put('queues/turns', { ackTimeout: '1h', fifo: true });
  await old.put('exchanges/news', { queues: ['inbox'] });
  await old.send('inbox', 'locked-1', 'locked-2');
  await old.send('turns', inGroup('turn-1'), inGroup('turn-2'));
  const [locks, fifoLocks] = [await old.receiveAll('inbox', 2), await old.receive('turns')];
  await old.send('inbox', 'ready', { id: 'far', body: 'far', delay: '1h' });

  await old.post('/api/queues/stopped/pause');
  await old.depthsBecome({ state: 'paused' }, 'stopped');
  await old.send('stopped', 'behind-pause');
  await old.send('flaky', 'retrying');
  await old.send('ledger', inGroup('retrying-1'), inGroup('retrying-2'));
  await old.depthsBecome({ retrying: 1 }, 'flaky');
  await old.depthsBecome({ retrying: 1 }, 'ledger');
  await old.send('secrets', { id: 'secret-delayed', body: 'card 2', delay: '10s' });
  return { locks, fifoLocks };
}

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  await stage.sql('CREATE TABLE clicks (name text)');
  const channel = await stage.channel();
  for (const queue of ['theirs', 'errors']) await channel.assertQueue(queue);
  const retry = { maxAttempts: 50, initialInterval: '10s', multiplier: 1 };
  config = {
    collect: [{ queue: 'errors', origin: 'theirs' }],
    queues: {
      orders: target.queue(),
      stopped: target.queue(),
      flaky: target.queue({}, { retry }),
      secrets: target.queue({}, { encrypted: true }),
      ledger: target.queue({}, { fifo: true, retry }),
      clicks: { target: { table: { name: 'clicks', columns: { name: 'name' } } } },
    },
  };
  target.rule = ({ key }) => {
    if (key.startsWith('retrying')) return 500;
    return /^(job-|secret-dead|stuck-1)/.test(key) ? 422 : 200;
  };

  const old = await startRelease(stage, config, env);
  await stage.publishSales(3, 'early');
  await old.send('clicks', { id: 'click', body: '{"name":"first"}' });
  await stage.rows(3);
  await eventually(async () => expect(await stage.sql('TABLE clicks')).toHaveLength(1));
  const job = await storeDeadLettersAndAJob(old);
  const waiting = await storeWaitingMessages(old);
  before = { job, ...waiting, deadLetters: await old.deadLetters(JOB_IDS.length + 4) };
  expect(await old.stop()).toBe(0);

  await stage.publishSales(2, 'between');
  target.rule = () => 200;
  service = await stage.start(config, env);
}, 600_000);
afterAll(() => stage.close());

it('lists the same dead letters, under the same causes', async () => {
  const essentials = (letters: any[]) =>
    letters.map(({ id, queue, messageId, cause, error, failedAt }) => ({
      id,
      queue,
      messageId,
      cause,
      error,
      failedAt,
    }));
  const now = await service.deadLetters(before.deadLetters.length);
  expect(essentials(now)).toEqual(essentials(before.deadLetters));
  await service.deadLetters(1, 'q=bad+sale');
});

it('replays a collected dead letter with its bytes and its odd headers', async () => {
  const { id } = await service.deadLetterOf('odd');
  expect((await service.post(`/api/dead-letters/${id}/replay`, {})).status).toBe(200);
  const { content, properties } = await stage.take('theirs');
  expect(content).toEqual(ODD_BODY);
  expect(properties).toMatchObject({ messageId: 'odd', type: 'kind', headers: ODD_HEADERS });
});

it('carries the paused job on', async () => {
  await service.jobBecomes(before.job, { state: 'paused', sent: 10, failed: 10 });
  await service.post(`/api/jobs/${before.job.id}/resume`);
  await service.jobBecomes(before.job, { state: 'done', pending: 0, processed: JOB_IDS.length });
  await service.jobBecomes(await service.job({ filter: { queue: 'orders' } }), { state: 'done' });
  await service.deadLetters(JOB_IDS.length, 'queue=orders&status=resolved');
});

it('honours the locks, and keeps what is ready, delayed or next in its group', async () => {
  await service.depthsBecome({ ready: 1, locked: 2, delayed: 1 }, 'inbox');
  const [first, second] = idsOf(before.locks).map((id) =>
    before.locks.find((one) => one.id === id),
  );
  expect(await service.settle('ack', 'inbox', [first])).toBe(200);
  expect(await service.settle('nack', 'inbox', [second])).toBe(200);
  await service.post('/api/exchanges/news/messages', { messages: [{ id: 'news', body: 'news' }] });
  await stage.passHours('inbox', 1);
  const bodies = (await service.receiveAll('inbox', 4)).map(({ body }) => body);
  expect(bodies.sort()).toEqual(['far', 'locked-2', 'news', 'ready']);

  expect(await service.receive('turns', { wait: 0 })).toEqual([]);
  expect(await service.settle('ack', 'turns', before.fifoLocks)).toBe(200);
  expect(idsOf(await service.receive('turns'))).toEqual(['turn-2']);
});

it('decrypts a dead letter and a delayed message', async () => {
  const { id } = await service.deadLetterOf('secret-dead');
  await service.post(`/api/dead-letters/${id}/replay`, {});
  const lastBody = (key: string) => target.requestsFor(key).at(-1)?.body.toString();
  await service.deadLetterOf('secret-dead', 'resolved');
  expect(lastBody('secret-dead')).toBe('card 1');
  await eventually(() => expect(lastBody('secret-delayed')).toBe('card 2'));
});

it('keeps a group waiting behind its dead letter, and then goes on in order', async () => {
  const delivered = () =>
    target.requests
      .filter(({ key, status }) => key.startsWith('stuck') && status === 200)
      .map(({ key }) => key);
  await service.depthsBecome({ waitingGroups: 1 }, 'ledger');
  expect(delivered()).toEqual([]);
  await service.post(`/api/dead-letters/${(await service.deadLetterOf('stuck-1')).id}/replay`, {});
  await eventually(() => expect(delivered()).toEqual(['stuck-1', 'stuck-2', 'stuck-3']));
});

it('delivers what was waiting for a retry, and counts its attempts on', async () => {
  for (const key of ['retrying', 'retrying-1']) {
    await eventually(() => expect(target.delivered).toContain(key));
    const attempts = target.requestsFor(key).map(({ headers }) => Number(headers['x-dlc-attempt']));
    expect(attempts).toEqual(range(attempts.length).map((index) => index + 1));
    expect(attempts.length).toBeGreaterThan(1);
  }
});

it('knows the ids that were already stored', async () => {
  await stage.publishSales(3, 'early');
  await stage.publish(sale('another item'), { messageId: 'early-0' });
  await service.send(
    'clicks',
    { id: 'click', body: '{"name":"first"}' },
    { body: '{"name":"next"}' },
  );
  await service.send('ledger', inGroup('free-1'), inGroup('free-2'));

  await service.deadLetterOf('early-0');
  await stage.expectNextSaleStored();
  await stage.rows(3, 'early-%');
  await stage.rows(2, 'between-%');
  await eventually(async () =>
    expect(await stage.sql('SELECT name FROM clicks ORDER BY 1')).toEqual([
      { name: 'first' },
      { name: 'next' },
    ]),
  );
});

it('stays paused until it is resumed', async () => {
  await service.depthsBecome({ state: 'paused', ready: 1 }, 'stopped');
  expect(target.requestsFor('behind-pause')).toEqual([]);
  await service.post('/api/queues/stopped/resume');
  await eventually(() => expect(target.delivered).toContain('behind-pause'));
});

it('has delivered every message once, and left none behind', async () => {
  const expected = [
    ...JOB_IDS,
    ...['secret-dead', 'secret-delayed', 'behind-pause', 'retrying', 'retrying-1', 'retrying-2'],
    ...['stuck-1', 'stuck-2', 'stuck-3', 'free-1', 'free-2'],
  ];
  await eventually(() => expect(target.delivered).toEqual(expected.sort()));
  for (const queue of ['orders', 'stopped', 'flaky', 'secrets', 'ledger', 'clicks'])
    await service.drained(queue);
  const open = await service.deadLetters(2);
  expect(open.map(({ messageId }) => messageId).sort()).toEqual(['bad-sale', 'early-0']);
});
