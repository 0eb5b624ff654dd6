import { gzipSync } from 'node:zlib';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, sale, SALES, Stage } from '../support/stage';

let stage: Stage;
let service: Service;
let target: DataService;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  service = await stage.start({
    queues: {
      [SALES]: target.queue(),
      backoff: target.queue(
        {},
        { retry: { maxAttempts: 3, initialInterval: '1s', multiplier: 60 } },
      ),
      once: target.queue({}, { retry: { maxAttempts: 1 } }),
    },
  });
});
afterAll(() => stage.close());
afterEach(async () => {
  target.reset();
  await stage.publishSales(1, 'next');
  await eventually(() => expect(target.delivered).toContain('next-0'));
  target.reset();
});

describe('with 500', () => {
  it('tries four times, 600 ms apart, and then gives up, while others flow', async () => {
    target.rule = ({ key }) => (key === 'doomed' ? 500 : 200);
    const [, others] = await Promise.all([
      stage.publish(sale('doomed'), { messageId: 'doomed' }),
      stage.publishSales(20),
    ]);

    const deadLetter = await service.deadLetterOf('doomed');
    const tries = target.requestsFor('doomed');
    expect(tries.map(({ headers }) => headers['x-dlc-attempt'])).toEqual(['1', '2', '3', '4']);
    for (const index of [1, 2, 3])
      expect(tries[index]!.at - tries[index - 1]!.at).toBeGreaterThanOrEqual(595);
    expect(deadLetter.history.map(({ error }: any) => error)).toEqual(
      range(4).map(() => 'HTTP 500'),
    );
    expect(target.delivered).toEqual(others.sort());
    expect(target.requests.at(-1)).toBe(tries[3]);
    await service.healthBecomes(200, { queues: { depths: { [SALES]: { deadLetters: 1 } } } });
  });

  it('keeps the id that it gave to a message with none', async () => {
    target.rule = () => (target.requests.length < 3 ? 500 : 200);
    await stage.publish(sale('anonymous'));

    await eventually(() => expect(target.delivered).toHaveLength(1));
    expect(target.requestsFor(target.delivered[0]!)).toHaveLength(3);
  });

  it('does not make a short wait stand behind a long one', async () => {
    target.rule = () => 500;
    await stage.publish('{}', { messageId: 'long' }, 'backoff');
    await eventually(() => expect(target.requestsFor('long')).toHaveLength(2));
    await service.depthsBecome({ retrying: 1, unacked: 0 }, 'backoff');
    await stage.publish('{}', { messageId: 'short' }, 'backoff');

    await eventually(() => expect(target.requestsFor('short')).toHaveLength(2));
    expect(target.requestsFor('long')).toHaveLength(2);
    await service.depthsBecome({ retrying: 2, unacked: 0 }, 'backoff');
    // Or they would come back in the middle of a later test.
    await service.post('/api/queues/backoff/purge?force=true');
  });

  it('gives a second queue on the same exchange one copy, through retries and a replay', async () => {
    const channel = await stage.channel();
    await channel.assertExchange('shop', 'fanout');
    await channel.assertQueue('analytics');
    for (const queue of [SALES, 'analytics']) await channel.bindQueue(queue, 'shop', '');
    target.rule = () => 500;
    channel.publish('shop', '', Buffer.from(sale('shared')), {
      messageId: 'shared',
      CC: 'analytics',
    });

    const { id } = await service.deadLetterOf('shared');
    target.rule = () => 200;
    await service.post(`/api/dead-letters/${id}/replay`);
    await service.deadLetterOf('shared', 'resolved');
    expect(await stage.ready('analytics')).toBe(1);
  });

  it.each([
    ['1 MB long', 'e'.repeat(1_000_000)],
    ['full of NUL', 'a\0b\xff'],
  ])('stores the dead letter of an answer that is %s', async (messageId, text) => {
    target.rule = (_, response) => void response.writeHead(500).end(Buffer.from(text, 'latin1'));
    await stage.publish('{}', { messageId }, 'once');

    const { error } = await service.deadLetterOf(messageId);
    expect(error).toMatch(/^HTTP 500: (e{1000,2000}|a␀b\uFFFD)$/);
    expect(service.output).not.toContain('RabbitMQ (');
  });
});

describe('with 400', () => {
  beforeEach(
    () => (target.rule = (_, response) => void response.writeHead(400).end('no such item')),
  );

  it('gives up at once', async () => {
    await stage.publish('{}', { messageId: 'refused' });
    expect(await service.deadLetterOf('refused')).toMatchObject({
      attempts: 1,
      error: 'HTTP 400: no such item',
    });
  });

  it('opens a replayed dead letter again under its id, and resolves it once it gets through', async () => {
    await stage.publish(gzipSync('{}'), { messageId: 'replayed', contentEncoding: 'gzip' });
    const { id } = await service.deadLetterOf('replayed');

    expect((await service.post(`/api/dead-letters/${id}/replay`)).status).toBe(200);
    await eventually(async () => {
      expect(await service.get(`/api/dead-letters/${id}`)).toMatchObject({
        status: 'open',
        attempts: 2,
        history: [{ replay: 0 }, { replay: 1 }],
      });
    });
    expect(target.requests.at(-1)).toMatchObject({
      body: gzipSync('{}'),
      headers: { 'content-encoding': 'gzip' },
    });

    target.rule = () => 200;
    await service.post(`/api/dead-letters/${id}/replay`, { body: '{"edited":true}' });
    expect(await service.deadLetterOf('replayed', 'resolved')).toMatchObject({ id, replays: 2 });
    expect(target.requests.at(-1)!.body.toString()).toBe('{"edited":true}');
    expect(target.requests.at(-1)!.headers).not.toHaveProperty('content-encoding');
    expect((await service.post(`/api/dead-letters/${id}/replay`)).status).toBe(409);
  });
});
