import { gzipSync } from 'node:zlib';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, sale, SALES, Stage } from '../support/stage';

let stage: Stage;
let service: Service;

beforeAll(async () => {
  stage = await Stage.create();
  service = await stage.start();
});
afterAll(() => stage.close());
afterEach(() => stage.expectNextSaleStored());

const bytesOf = async (id: string) =>
  (await service.call('GET', `/api/dead-letters/${id}/body`)).bytes;

it.each<[string, string | Buffer, RegExp, object?]>([
  ['a cut-off body', '{"sale":{"itemName":"Pri', /not valid JSON/],
  ['an empty body', '', /empty/],
  ['null', 'null', /must be a JSON object, and is null/],
  ['[]', '[]', /must be a JSON object, and is an array/],
  ['invalid UTF-8', Buffer.from(sale('caf\xe9'), 'latin1'), /not valid UTF-8/],
  ['a serialized Java object', Buffer.from('aced00057372000453616c65', 'hex'), /Java/],
  ['JSON encoded twice', JSON.stringify(sale('x')), /encoded twice/],
  [
    'a MassTransit envelope',
    `{"messageType":["urn:Sale"],"message":${sale('x')}}`,
    /MassTransit envelope/,
  ],
  ['an unknown envelope', `{"event":${sale('x')}}`, /another framework's envelope/],
  ['an ambiguous price', sale('x', '1,234'), /"1,234" is ambiguous/],
  ['deep nesting', '['.repeat(100_000), /limit of 64 levels/],
  ['a large body', sale('x'.repeat(3_000_000)), /limit of 1048576 bytes/],
  [
    'a gzip bomb',
    gzipSync(Buffer.alloc(100_000_000)),
    /once decompressed/,
    { contentEncoding: 'gzip' },
  ],
])(
  '%s becomes one dead letter, with its bytes and the cause',
  async (messageId, body, cause, properties = {}) => {
    await stage.publish(body, { messageId, ...properties });

    const deadLetter = await service.deadLetterOf(messageId);
    expect(deadLetter).toMatchObject({
      queue: SALES,
      attempts: 1,
      error: expect.stringMatching(cause),
    });
    expect((await bytesOf(deadLetter.id)).equals(Buffer.from(body))).toBe(true);
  },
);

it('keeps its properties and origin, those that a copy may not carry too', async () => {
  const channel = await stage.channel();
  await channel.assertExchange('shop', 'topic');
  await channel.bindQueue(SALES, 'shop', 'sale.*');
  const userId = new URL(stage.amqpUrl).username;
  const properties = {
    messageId: 'full',
    correlationId: 'c-1',
    appId: 'till',
    type: 'sale',
    timestamp: 1700000000,
    expiration: '600000',
    userId,
  };
  const headers = { tenant: 'a', nested: { list: [1, true] }, CC: ['elsewhere'] };
  channel.publish('shop', 'sale.made', Buffer.from('bad'), {
    ...properties,
    headers: { ...headers, raw: Buffer.from([255]) },
  });

  expect(await service.deadLetterOf('full')).toMatchObject({
    properties,
    headers: { ...headers, raw: { '!': 'bytes', value: '/w==' } },
    origin: { exchange: 'shop', routingKey: 'sale.made' },
    history: [{ at: expect.stringMatching(/^\d{4}-/), error: expect.stringMatching(/JSON/) }],
  });
});

it('reaches whoever else is bound to the error exchange, byte for byte', async () => {
  const channel = await stage.channel();
  await channel.assertQueue('pager');
  await channel.bindQueue('pager', 'salesErrorEx', 'dead');
  await stage.publish('{}', { messageId: 'watched' });

  const { content, properties } = await stage.take('pager');
  await channel.deleteQueue('pager');
  expect(content.toString()).toBe('{}');
  expect(properties).toMatchObject({
    messageId: 'watched',
    deliveryMode: 2,
    headers: { 'x-dlc-error': 'sale is missing' },
  });
  await service.deadLetterOf('watched');
});

it('with NUL in its body, a header and its id is stored and listed', async () => {
  await stage.publish(sale('a\0b'), {
    messageId: 'nul\0id',
    correlationId: '\0',
    headers: { 'a\0': 'b\0' },
  });

  const deadLetter = await service.deadLetterOf('nul␀id');
  expect(deadLetter).toMatchObject({
    headers: { 'a\0': 'b\0' },
    properties: { messageId: 'nul\0id' },
  });
});

it('with 100 KB of headers becomes a dead letter, and can be replayed', async () => {
  // Through the management API, since amqplib cannot send this much.
  await stage.manage('POST', `exchanges/${stage.name}/amq.default/publish`, {
    routing_key: SALES,
    payload: 'bad',
    payload_encoding: 'string',
    properties: { message_id: 'big', headers: { big: 'h'.repeat(100_000) } },
  });

  const { id, headers } = await service.deadLetterOf('big');
  expect(headers.big).toHaveLength(100_000);
  expect((await bytesOf(id)).toString()).toBe('bad');

  await service.post(`/api/dead-letters/${id}/replay`, { body: sale('big-headers') });
  await stage.rows(1, 'big-headers');
  expect(service.output).not.toContain('RabbitMQ (');
});

it('with a forged or garbled journey header is handled as new', async () => {
  await stage.publish('bad', {
    messageId: 'forged',
    headers: { 'x-dlc': '{"journey":7}', 'x-dlc-note-bytes': 2 },
  });

  const { id, attempts } = await service.deadLetterOf('forged');
  expect([attempts, (await bytesOf(id)).toString()]).toEqual([1, 'bad']);
});

it('is stored once if it comes twice under one id, and twice with no id', async () => {
  const before = (await service.get('/api/dead-letters')).total;
  for (const options of [{ messageId: 'same' }, { messageId: 'same' }, {}, {}])
    await stage.publish('twin', options);
  await stage.publish('last', { messageId: 'last' });
  await service.deadLetterOf('last');

  expect(await service.deadLetters(before + 4)).toHaveLength(before + 4);
});

it('is paged through without gaps or repeats', async () => {
  await Promise.all(range(25).map(() => stage.publish('{"sale":{"itemName":"paged"}}')));
  const { cause } = await eventually(async () => {
    const { items } = await service.get('/api/dead-letters');
    expect(items[0].error).toBe('sale.price is missing');
    return items[0];
  });
  const all = await service.deadLetters(25, `cause=${cause}`);

  const paged = [];
  for (let next: string | null = ''; next !== null;) {
    const page: any = await service.get(
      `/api/dead-letters?cause=${cause}&limit=10${next && `&cursor=${next}`}`,
    );
    paged.push(...page.items);
    next = page.next;
  }
  expect(paged).toEqual(all);
});

it.each(['?limit=0', '?cursor=x', '?status=lost', '?qeue=a', '?queue=%00'])(
  'a list with %s is refused',
  async (query) => {
    expect((await service.call('GET', `/api/dead-letters${query}`)).status).toBe(400);
  },
);

it.each(['999999', 'abc', '9'.repeat(30)])('the id %s is not found', async (id) => {
  expect((await service.call('GET', `/api/dead-letters/${id}`)).status).toBe(404);
});
