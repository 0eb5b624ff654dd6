import { randomBytes } from 'node:crypto';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';

const SECRET = 'cardnumber';
const [OLD_KEY, NEW_KEY] = [randomBytes(32).toString('base64'), randomBytes(32).toString('base64')];
const body = `{"${SECRET}":1}`;

let stage: Stage;
let service: Service;
let target: DataService;

async function restartWith(DLC_ENCRYPTION_KEYS: string) {
  await (service as Service | undefined)?.stop();
  const queues = {
    cards: target.queue({}, { encrypted: true, retry: { maxAttempts: 2, initialInterval: 50 } }),
    vault: { encrypted: true, maxDeliveries: 1 },
    ordered: { encrypted: true, fifo: true },
    clear: {},
  };
  service = await stage.start(
    {
      sales: false,
      queues,
      collect: [{ queue: 'vault_error', origin: 'vault' }],
      exchanges: { both: { queues: ['vault', 'clear'] } },
    },
    { DLC_ENCRYPTION_KEYS },
  );
}

async function expectNothingInTheClear() {
  const tables = await stage.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'dlc'");
  for (const { tablename } of tables) {
    const [{ text }] = await stage.sql(
      `SELECT coalesce(string_agg(row::text, ''), '') AS text FROM dlc.${tablename} row`,
    );
    for (const form of [SECRET, Buffer.from(SECRET).toString('hex')])
      expect(`${tablename} ${text}`).not.toContain(form);
  }
  expect(await stage.sql("SELECT FROM dlc.originals WHERE search_words <> '{}'")).toEqual([]);
  expect(service.output).not.toContain(SECRET);
}

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  await (await stage.channel()).assertQueue('vault_error');
  await restartWith(OLD_KEY);
});
afterAll(() => stage.close());

it('encrypts the copy that an exchange gives it, and not the other', async () => {
  await service.post('/api/exchanges/both/messages', { messages: [{ body }] });
  expect((await stage.take('vault')).content.includes(SECRET)).toBe(false);
  expect((await stage.take('clear')).content.toString()).toBe(body);
});

it('refuses a dead message queue that is not encrypted', async () => {
  const answer = await service.call('PUT', '/api/queues/leaky', {
    body: { encrypted: true, deadLetterQueue: 'clear' },
  });
  expect(answer).toMatchObject({
    status: 422,
    body: { detail: expect.stringContaining('must be encrypted too') },
  });
});

it('leaves nothing in the clear through retries, dead letters, edits and patches', async () => {
  const channel = await stage.channel();
  await channel.assertQueue('watcher');
  await channel.bindQueue('watcher', 'dlc.errors', 'cards');
  target.rule = ({ body }, response) => void response.writeHead(500).end(body);
  await stage.publish(body, { messageId: 'card' }, 'cards');

  const { id, error, history } = await service.deadLetterOf('card');
  expect([error, history[0].error]).toEqual([
    'HTTP 500 (the details are encrypted)',
    `HTTP 500: ${body}`,
  ]);
  expect(await service.get(`/api/dead-letters/${id}/body`)).toBe(body);
  const { content, properties } = await stage.take('watcher');
  expect(content.toString() + JSON.stringify(properties)).not.toContain(SECRET);

  await service.post(`/api/dead-letters/${id}/replay`, { body: `edited ${SECRET}` });
  await eventually(async () =>
    expect(await service.get(`/api/dead-letters/${id}`)).toMatchObject({
      status: 'open',
      replays: 1,
    }),
  );
  await service.jobBecomes(await service.job({ patch: [{ op: 'remove', path: `/${SECRET}/x` }] }), {
    state: 'done',
    notSent: 1,
  });
  await expectNothingInTheClear();

  target.rule = () => 200;
  await service.jobBecomes(
    await service.job({ patch: [{ op: 'add', path: '/also', value: SECRET }] }),
    { succeeded: 1 },
  );
  expect(target.requests.at(-1)!.body.toString()).toBe(`{"${SECRET}":1,"also":"${SECRET}"}`);
  await expectNothingInTheClear();
});

it("encrypts an AMQP client's message as it is locked, parked or collected", async () => {
  await stage.publish(body, { messageId: 'expired', expiration: 0 }, 'vault');
  for (const queue of ['vault', 'ordered']) await stage.publish(body, {}, queue);
  await service.send('vault', { body, delay: '1h' });

  await service.deadLetterOf('expired');
  for (const queue of ['vault', 'ordered'])
    expect(await service.receive(queue)).toMatchObject([{ body }]);
  await expectNothingInTheClear();
});

it("encrypts what another tool's error queue has of it, and stores a repeat once", async () => {
  for (const messageId of ['theirs', 'theirs', 'last'])
    await stage.publish(body, { messageId }, 'vault_error');
  await service.deadLetterOf('last');

  const { id } = await service.deadLetterOf('theirs');
  expect(await service.get(`/api/dead-letters/${id}/body`)).toBe(body);
  await expectNothingInTheClear();
});

it('holds messages whose key is missing, and delivers them once it is back', async () => {
  await service.post('/api/queues/cards/pause');
  for (const queue of ['cards', 'vault']) await service.send(queue, { body, id: 'waiting' });
  await restartWith(NEW_KEY);
  await service.post('/api/queues/cards/resume');

  await service.depthsBecome(
    { state: 'holding', reason: expect.stringContaining('DLC_ENCRYPTION_KEYS') },
    'cards',
  );
  expect((await service.post('/api/queues/vault/receive')).status).toBe(503);
  await restartWith(`${NEW_KEY},${OLD_KEY}`);
  await eventually(() => expect(target.delivered).toContain('waiting'));
  expect(await service.receive('vault')).toMatchObject([{ id: 'waiting', body, deliveries: 1 }]);
});

it('seals stored bodies and errors again with the new key, so that the old one can go', async () => {
  await eventually(() => expect(service.output).toContain('needs an older encryption key'));
  await restartWith(NEW_KEY);
  expect(
    await service.get(`/api/dead-letters/${(await service.deadLetterOf('expired')).id}/body`),
  ).toBe(body);
  const { history } = await service.deadLetterOf('card', 'resolved');
  expect([history[0].error, history.at(-1).error]).toEqual([
    `HTTP 500: ${body}`,
    `HTTP 500: edited ${SECRET}`,
  ]);
});
