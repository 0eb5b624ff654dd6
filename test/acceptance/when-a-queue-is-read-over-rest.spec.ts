import { Readable } from 'node:stream';
import { request } from 'undici';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

const config = {
  sales: false,
  queues: { reminders: { ttl: '300ms', deadLetterQueue: 'due' }, due: {} },
  exchanges: { fixed: { queues: ['due'] } },
};
const bodies = (messages: any[]) => messages.map(({ body }) => body);

let stage: Stage;
let service: Service;
let other: Service;

beforeAll(async () => {
  stage = await Stage.create();
  [service, other] = await Promise.all([stage.start(config), stage.start(config)]);
});
afterAll(() => stage.close());

describe('a standard queue', () => {
  it('is a quorum queue that REST and AMQP clients share, for any kind of body', async () => {
    await service.put('queues/shared');
    const binary = { body: '/wA=', encoding: 'base64', id: 'binary' };
    await other.send(
      'shared',
      'for amqp',
      { body: 'a,b\r\n1,é', contentType: 'text/csv', headers: { tenant: 'a' } },
      binary,
    );
    await stage.publish('from amqp', {}, 'shared');

    expect((await stage.take('shared')).content.toString()).toBe('for amqp');
    const messages = await service.receiveAll('shared', 3);
    expect(messages).toMatchObject([
      { body: 'a,b\r\n1,é', contentType: 'text/csv', deliveries: 1 },
      binary,
      { body: 'from amqp' },
    ]);
    expect(messages[0].headers).toEqual({ tenant: 'a' });
    await eventually(async () =>
      expect(await service.get('/api/queues/shared/stats')).toMatchObject({
        inQueue: 0,
        inFlight: 3,
      }),
    );
    expect(await other.settle('ack', 'shared', messages)).toBe(200);
    expect((await stage.manage('GET', `queues/${stage.name}/shared`)).type).toBe('quorum');
    await eventually(async () => {
      const { totals, series, inFlight } = await service.get('/api/queues/shared/stats?range=1d');
      expect([totals, series.length, inFlight]).toMatchObject([
        { sent: 4, received: 3, acked: 3, bytes: 28 },
        96,
        0,
      ]);
    });
  });

  it('takes 10 MB, and no more', async () => {
    await service.put('queues/large');
    const body = 'x'.repeat(10 * 1024 * 1024);
    expect(
      (await service.post('/api/queues/large/messages', { messages: [{ body: `${body}x` }] }))
        .status,
    ).toBe(413);
    await service.send('large', { body });
    expect((await service.receive('large'))[0].body === body).toBe(true);
  });

  it('takes more large requests at once than it reads at a time, with or without a length', async () => {
    await service.put('queues/crowded');
    const json = JSON.stringify({ messages: [{ body: 'x'.repeat(2e6) }] });
    const answers = await Promise.all(
      range(8).map((index) =>
        request(`${service.url}/api/queues/crowded/messages`, {
          method: 'POST',
          reset: true,
          body: index % 2 ? json : Readable.from([json]),
        }),
      ),
    );
    expect(answers.map(({ statusCode }) => statusCode)).toEqual(range(8).map(() => 200));
    await stage.readyBecomes('crowded', 8);
  });

  it('spends no delivery on large messages that did not fit one answer', async () => {
    await service.put('queues/uneven', { maxDeliveries: 1 });
    for (const size of [1, 9e6, 9e6, 9e6])
      await stage.publish(Buffer.alloc(size, 'x'), {}, 'uneven');
    const first = await service.receive('uneven');
    expect(first.length).toBeLessThan(4);

    const all = [...first, ...(await service.receiveAll('uneven', 4 - first.length))];
    expect(all.map(({ deliveries }) => deliveries)).toEqual([1, 1, 1, 1]);
  });

  it('answers a long poll when a message comes, and gives none to a caller that hung up', async () => {
    await service.put('queues/polled');
    const consumers = (count: number) => stage.consumersBecome('polled', count);
    const caller = new AbortController();
    const gone = request(`${service.url}/api/queues/polled/receive`, {
      method: 'POST',
      body: '{"wait":"20s"}',
      signal: caller.signal,
    });
    await consumers(1);
    caller.abort();
    await expect(gone).rejects.toThrow();
    await consumers(0);

    const polling = service.receive('polled');
    await consumers(1);
    await other.send('polled', 'late');
    expect(await polling).toMatchObject([{ body: 'late', deliveries: 1 }]);
  });

  it('gives nothing to a long poll that began before a pause', async () => {
    await service.put('queues/halted');
    const polling = service.receiveAll('halted', 1);
    await stage.consumersBecome('halted', 1);
    await service.post('/api/queues/halted/pause');
    await service.send('halted', 'after the pause');
    await stage.consumersBecome('halted', 0);
    await service.depthsBecome({ ready: 1, locked: 0 }, 'halted');

    await service.post('/api/queues/halted/resume');
    expect(await polling).toMatchObject([{ body: 'after the pause', deliveries: 1 }]);
  });

  it('brings back what is nacked or not acked, refuses stale locks, and gives up after maxDeliveries', async () => {
    await service.put('queues/stubborn', { maxDeliveries: 3, ackTimeout: '300ms' });
    await service.send('stubborn', 'stubborn');
    const first = await service.receive('stubborn');
    const second = await other.receive('stubborn', { ackTimeout: '1m' });
    expect(
      await service.post('/api/queues/stubborn/ack', { locks: [first[0].lock, 'x'] }),
    ).toMatchObject({ status: 409, body: { stale: [first[0].lock, 'x'] } });
    expect(await service.settle('nack', 'stubborn', second)).toBe(200);

    const third = await service.receive('stubborn');
    expect([first, second, third].flat().map(({ deliveries }) => deliveries)).toEqual([1, 2, 3]);
    const { id, attempts } = await service.deadLetterOf('stubborn');
    expect(attempts).toBe(3);

    await service.post(`/api/dead-letters/${id}/replay`);
    const replayed = await service.receive('stubborn', { ackTimeout: '1m' });
    expect(replayed).toMatchObject([{ id: 'stubborn', deliveries: 1 }]);
    await service.settle('ack', 'stubborn', replayed);
    await service.deadLetterOf('stubborn', 'resolved');
  });

  it('keeps an extended lock past its timeout and past the TTL', async () => {
    await service.put('queues/extended', { ttl: '1h', ackTimeout: '1h' });
    await service.send('extended', 'kept', 'let go');
    const [kept] = await service.receiveAll('extended', 2);
    expect(await other.settle('extend', 'extended', [kept], { ackTimeout: '12h' })).toBe(200);
    await stage.passHours('extended', 2);

    expect((await service.deadLetterOf('let go')).cause).toMatch(/^expired-/);
    expect(await service.settle('ack', 'extended', [kept])).toBe(200);
    await service.deadLetters(1, 'queue=extended');
  });

  it("makes a dead letter of an AMQP consumer's reject, and of its endless returns", async () => {
    await service.put('queues/amqp', { maxDeliveries: 3 });
    await service.send('amqp', 'rejected', 'returned');
    const channel = await stage.channel();
    const seen: string[] = [];
    await channel.consume('amqp', (message) => {
      seen.push(message!.content.toString());
      channel.reject(message!, seen.at(-1) === 'returned');
    });

    expect((await service.deadLetterOf('rejected')).cause).toMatch(/^rejected-/);
    expect((await service.deadLetterOf('returned')).cause).toMatch(/^exhausted-/);
    expect(seen).toHaveLength(4);
  });
});

describe('a delay', () => {
  it('never ends early or waits behind a longer one, and can be listed and cancelled', async () => {
    await service.put('queues/delayed', { delay: '14d' });
    await service.send('delayed', 'long', { body: 'none', delay: 0 });
    expect(bodies(await service.receive('delayed'))).toEqual(['none']);

    const sentAt = Date.now();
    await service.send('delayed', { body: 'short', delay: 500 });
    expect(bodies(await service.receive('delayed'))).toEqual(['short']);
    expect(Date.now() - sentAt).toBeGreaterThanOrEqual(500);
    const { items } = await service.get('/api/queues/delayed/delayed');
    expect(items).toMatchObject([{ messageId: 'long' }]);
    for (const status of [200, 404])
      expect(
        (await service.call('DELETE', `/api/queues/delayed/delayed/${items[0].id}`)).status,
      ).toBe(status);
    expect((await service.get('/api/queues/delayed')).delayed).toBe(0);
  });
});

describe('a time to live', () => {
  it('moves a message that nobody reads to the dead message queue, unless its publisher opted out', async () => {
    await stage.publish(
      'ineligible',
      { headers: { 'x-dead-letter-eligible': false } },
      'reminders',
    );
    await stage.publish('from amqp', {}, 'reminders');
    await service.send('reminders', 'from rest', { body: 'after a delay', delay: 200 });

    await service.depthsBecome({ ready: 3 }, 'due');
    const messages = await service.receiveAll('due', 3);
    expect(bodies(messages).sort()).toEqual(['after a delay', 'from amqp', 'from rest']);
    expect(messages[0].headers).toEqual({
      'x-moved-from': 'reminders',
      'x-moved-because': 'expired',
    });
    await service.settle('ack', 'due', messages);
    await service.deadLetters(0, 'queue=reminders');
    await eventually(async () =>
      expect((await service.get('/api/queues/reminders/stats')).totals).toMatchObject({
        dropped: 1,
        deadLettered: 3,
      }),
    );
  });

  it("ends a nack's delay", async () => {
    await service.put('queues/put-off', { ttl: '1h' });
    await service.send('put-off', 'put off');
    await service.settle('nack', 'put-off', await service.receive('put-off'), { delay: '5h' });
    await stage.passHours('put-off', 2);

    expect((await service.deadLetterOf('put off')).cause).toMatch(/^expired-/);
  });

  it('of one message holds behind a longer one', async () => {
    await service.put('queues/mixed');
    await service.send('mixed', 'lasting', { body: 'brief', id: 'brief', ttl: 1 });
    await service.depthsBecome({ ready: 2 }, 'mixed');

    expect(bodies(await service.receive('mixed'))).toEqual(['lasting']);
    expect((await service.deadLetterOf('brief')).cause).toMatch(/^expired-/);
  });
});

describe('an exchange', () => {
  it("copies to each queue with that queue's delay, from REST and AMQP, until it is unbound", async () => {
    await Promise.all([service.put('queues/now'), service.put('queues/later', { delay: '1h' })]);
    await service.put('exchanges/news', { queues: ['now', 'later'] });
    expect(
      (await other.post('/api/exchanges/news/messages', { messages: [{ body: 'hello' }] })).status,
    ).toBe(200);
    await service.depthsBecome({ ready: 0, delayed: 1 }, 'later');

    await service.put('exchanges/news', { queues: ['now'] });
    const channel = await stage.channel();
    for (const exchange of ['news', 'fixed']) channel.publish(exchange, '', Buffer.from('amqp'));
    await channel.waitForConfirms();
    expect(bodies(await service.receiveAll('now', 2))).toEqual(['hello', 'amqp']);
    await stage.readyBecomes('due', 1);
    expect(await stage.ready('later')).toBe(0);
  });
});

describe('a change', () => {
  beforeAll(async () => {
    await service.put('queues/ordered', { fifo: true });
    await service.put('queues/b');
    await service.put('queues/a', { deadLetterQueue: 'b', ttl: '1h' });
    await service.put('exchanges/empty');
    await (await stage.channel()).assertQueue('theirs');
  });

  it.each<[string, string, object | undefined, number, RegExp]>([
    ['PUT', 'queues/c', { deadLetterQueue: 'nowhere' }, 422, /no queue "nowhere"/],
    ['PUT', 'queues/b', { deadLetterQueue: 'a' }, 422, /cycle/],
    ['PUT', 'queues/a', { deadLetterQueue: 'b', ttl: '2h' }, 409, /^ttl: the broker cannot change/],
    ['PUT', 'queues/b', { fifo: true }, 409, /^fifo: /],
    ['PUT', 'queues/c', { encrypted: true }, 422, /DLC_ENCRYPTION_KEYS/],
    [
      'PUT',
      'queues/c',
      { target: { http: { url: 'http://127.0.0.1/' } } },
      400,
      /^target: unknown key/,
    ],
    ['PUT', 'queues/c', { delay: '15d' }, 400, /^delay: .*14d/],
    ['PUT', 'queues/due', {}, 409, /config file/],
    ['PUT', 'queues/theirs', {}, 409, /other arguments/],
    ['PUT', 'queues/b.dead-letters', {}, 400, /kept for the service/],
    ['PUT', 'exchanges/x', { queues: ['ordered'] }, 422, /FIFO/],
    ['POST', 'exchanges/empty/messages', { messages: [{ body: '' }] }, 409, /no queues/],
    ['DELETE', 'queues/b', undefined, 422, /is the deadLetterQueue of "a"/],
  ])('by %s %s with %j is refused', async (method, path, body, status, detail) => {
    expect(await service.call(method, `/api/${path}`, { body })).toMatchObject({
      status,
      body: { detail: expect.stringMatching(detail) },
    });
  });

  it('that deletes an empty queue is undone if a message arrives meanwhile', async () => {
    await service.put('queues/raced');
    // It has found the queue empty by the time that it waits for the row.
    const answer = await stage.interrupt(
      "SELECT FROM dlc.queues WHERE name = 'raced' FOR UPDATE",
      () => service.call('DELETE', '/api/queues/raced'),
      () => stage.publish('just in time', {}, 'raced'),
    );

    expect(answer.status).toBe(409);
    expect(bodies(await service.receive('raced'))).toEqual(['just in time']);
  });

  it('that deletes a queue is undone if its instance is killed midway', async () => {
    await service.put('queues/survivor');
    await service.send('survivor', 'still here');
    const victim = await stage.start(config);
    // While the dead-letter queue has a consumer, the delete waits.
    await (await stage.channel()).consume('survivor.dead-letters', () => undefined);
    void victim.call('DELETE', '/api/queues/survivor?force=true').catch(() => undefined);
    await eventually(async () => expect(await service.depths('survivor')).toBeUndefined());
    await victim.stop('SIGKILL');

    await stage.sql("UPDATE dlc.queues SET withdrawn_until = withdrawn_until - interval '30 s'");
    expect(bodies(await service.receive('survivor'))).toEqual(['still here']);
  });

  it('that destroys messages needs force, and a deleted queue stays deleted', async () => {
    await service.put('queues/doomed');
    await other.send('doomed', ...range(3).map(String), { body: 'delayed', delay: '1h' });
    expect((await service.post('/api/queues/doomed/purge')).status).toBe(409);
    expect((await service.post('/api/queues/doomed/purge', { force: true })).body).toEqual({
      removed: 4,
    });

    await other.send('doomed', 'one more');
    expect((await service.call('DELETE', '/api/queues/doomed')).status).toBe(409);
    expect((await service.call('DELETE', '/api/queues/doomed?force=true')).body).toEqual({
      removed: 1,
    });
    await eventually(async () => expect(await other.depths('doomed')).toBeUndefined());
    for (const queue of ['doomed', 'doomed.dead-letters'])
      await expect(stage.ready(queue)).rejects.toThrow('NOT_FOUND');
  });
});

it('warns of delayed messages whose queue has left the config, and keeps them', async () => {
  const before = await stage.start({ ...config, queues: { ...config.queues, retired: {} } });
  await before.send('retired', { body: 'kept', delay: '1h' });
  await before.stop();

  const after = await stage.start(config);
  await eventually(() => expect(after.output).toContain('not configured: retired.'));
  await after.stop();
  expect(await stage.sql("SELECT FROM dlc.parked WHERE queue = 'retired'")).toHaveLength(1);
});

it('keeps queues, locks and delays when every instance is killed, and names a setting that cannot change', async () => {
  await service.put('queues/lasting', { ackTimeout: '12h' });
  await service.send('lasting', 'locked', { body: 'delayed', delay: '1h' });
  const locked = await service.receive('lasting');
  await Promise.all([service.stop('SIGKILL'), other.stop('SIGKILL')]);
  await stage.passHours('lasting', 1);

  service = await stage
    .launch({ ...config, queues: { ...config.queues, due: { ttl: '1h' } } })
    .listening();
  await service.depthsBecome({ locked: 1, ready: 1 }, 'lasting');
  expect(await service.settle('ack', 'lasting', locked)).toBe(200);
  expect(bodies(await service.receive('lasting'))).toEqual(['delayed']);
  await service.depthsBecome(
    { state: 'disconnected', reason: expect.stringMatching(/^ttl: /), ready: 1 },
    'due',
  );
});
