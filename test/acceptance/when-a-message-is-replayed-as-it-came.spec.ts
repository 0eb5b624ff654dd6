import { AmqpConnection, Nack } from '@golevelup/nestjs-rabbitmq';
import { Logger } from '@nestjs/common';
import type { ConfirmChannel } from 'amqplib';
import { BrokerAsPromised, withDefaultConfig } from 'rascal';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import { BINARY, BINARY_BYTES, onWire, rawClient } from '../support/raw-client';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';

let stage: Stage;
let service: Service;
let target: DataService;
let channel: ConfirmChannel;
let client: Awaited<ReturnType<typeof rawClient>>;

beforeAll(async () => {
  stage = await Stage.create();
  [channel, client, target] = await Promise.all([
    stage.channel(),
    rawClient(stage),
    stage.dataService(),
  ]);
  await channel.assertExchange('shop', 'topic');
  await channel.assertExchange('shop.dead', 'topic');
  await channel.assertQueue('dead');
  await channel.bindQueue('dead', 'shop.dead', '*.paid');
  service = await stage.start({
    collect: [{ queue: 'dead' }],
    queues: {
      hooks: {
        target: { http: { url: target.url } },
        retry: { maxAttempts: 2, initialInterval: '100ms' },
      },
      inbox: {},
    },
  });
});
afterAll(() => stage.close());

/** Somebody's queue for the key `NAME.paid`, which dead-letters under the message's own key. */
async function theirQueue(name: string) {
  await channel.assertQueue(name, { deadLetterExchange: 'shop.dead' });
  await channel.bindQueue(name, 'shop', `${name}.paid`);
}

async function rejectedOn(queue: string, options: object = {}) {
  await theirQueue(queue);
  await client.publish('shop', `${queue}.paid`, 'body', options);
  await client.take(queue, { reject: true });
  return (await service.deadLetters(1, `queue=${queue}`))[0];
}

async function replay({ id }: { id: string }, request?: object, by = service) {
  expect(await by.post(`/api/dead-letters/${id}/replay`, request)).toMatchObject({ status: 200 });
}

const reopened = ({ id }: { id: string }) =>
  eventually(async () => {
    const letter = await service.get(`/api/dead-letters/${id}`);
    expect(letter).toMatchObject({ status: 'open', replays: 1 });
    return letter;
  });

describe('the routing key', () => {
  it('is the original, on the one queue, and a second reject opens the dead letter again', async () => {
    const letter = await rejectedOn('orders');
    for (const other of ['audit', 'orders.paid']) await channel.assertQueue(other);
    await channel.bindQueue('audit', 'shop', '#');

    await replay(letter);
    const { fields, properties } = await client.take('orders', { reject: true });
    expect(fields.routingKey).toBe('orders.paid');
    expect(properties.messageId).toBeUndefined();
    expect(Object.keys(properties.headers!)).toEqual(['x-dlc']);
    expect(await reopened(letter)).toMatchObject({
      messageId: letter.messageId,
      origin: { exchange: 'shop', routingKey: 'orders.paid' },
    });
    await service.deadLetters(1, 'queue=orders');
    expect([await stage.ready('audit'), await stage.ready('orders.paid')]).toEqual([0, 0]);
    await channel.deleteQueue('audit');
  });

  it('leaves no exchange behind its queue, and reaches a queue that is made again', async () => {
    const letter = await rejectedOn('carts');
    await channel.assertExchange('unrouted', 'fanout');
    await channel.assertQueue('unrouted');
    await channel.bindQueue('unrouted', 'unrouted', '');
    await stage.manage('PUT', `policies/${stage.name}/unrouted`, {
      pattern: '^dlc\\.',
      definition: { 'alternate-exchange': 'unrouted' },
      'apply-to': 'exchanges',
    });
    await replay(letter);
    await client.take('carts', { reject: true });
    await reopened(letter);

    await channel.deleteQueue('carts');
    expect((await service.post(`/api/dead-letters/${letter.id}/replay`)).status).toBe(409);
    await expect((await stage.channel()).checkExchange('dlc.replay.carts')).rejects.toThrow('404');

    await theirQueue('carts');
    await replay(letter);
    expect((await client.take('carts')).fields.routingKey).toBe('carts.paid');
    expect(await stage.ready('unrouted')).toBe(0);
  });

  it('is kept by an account that may not declare an exchange, or else the replay is refused', async () => {
    const letter = await rejectedOn('bills');
    const AMQP_URL = await stage.account({
      configure: '^(?!dlc\\.replay)',
      write: '.*',
      read: '.*',
    });
    const limited = await stage.start({}, { AMQP_URL });

    await replay(letter, {}, limited);
    expect((await client.take('bills', { reject: true })).fields.routingKey).toBe('bills.paid');
    await reopened(letter);

    await channel.assertQueue('bills.paid');
    const refusal = await limited.post(`/api/dead-letters/${letter.id}/replay`);
    expect([refusal.status, refusal.body.detail]).toEqual([
      409,
      expect.stringContaining('"dlc.replay.bills"'),
    ]);
    expect([await stage.ready('bills'), await stage.ready('bills.paid')]).toEqual([0, 0]);
    await limited.stop();
  });

  it('reaches the AMQP consumers of a managed queue', async () => {
    await channel.bindQueue('inbox', 'shop', 'inbox.paid');
    await client.publish('shop', 'inbox.paid', 'body', { messageId: 'managed' });
    await client.take('inbox', { reject: true });
    await replay(await service.deadLetterOf('managed'));
    expect((await client.take('inbox')).fields.routingKey).toBe('inbox.paid');
  });

  it('is still on a message that a REST receiver has put back', async () => {
    await client.publish('shop', 'inbox.paid', 'body', {});
    await service.settle('nack', 'inbox', await service.receive('inbox'));
    expect((await client.take('inbox')).fields.routingKey).toBe('inbox.paid');
  });
});

describe('headers and properties', () => {
  const typed = (type: string, value: unknown) => ({ '!': type, value });
  const headers = {
    count: typed('int32', 3),
    small: typed('int8', 3),
    ratio: typed('double', 2),
    big: typed('int64', 1234567890123456789n),
    text: BINARY,
    [BINARY]: true,
    nested: { list: [typed('uint16', 7), typed('float', 0.5), null, Buffer.from([1])] },
    marked: typed('table', { '!': 'bytes', value: 'x' }),
    at: typed('timestamp', 1700000000),
    price: typed('decimal', { places: 2, digits: 1999 }),
    'x-original-tenant': 'acme',
  };
  const NUMBERS = [
    onWire('count', 'I', '00000003'),
    onWire('small', 'b', '03'),
    onWire('ratio', 'd', '4000000000000000'),
    onWire('big', 'l', '112210f47de98115'),
  ];
  const propertiesOf = (messageId: string) => ({
    headers,
    messageId,
    correlationId: BINARY,
    timestamp: 2 ** 60,
    priority: 3,
    type: 'paid',
  });

  /** The broker sorts headers, so each is looked for by itself. */
  function expectToHold(wire: Buffer, parts: Buffer[]) {
    for (const part of parts) expect(wire.toString('hex')).toContain(part.toString('hex'));
  }

  function expectAsSent(wire: Buffer, messageId: Buffer) {
    const short = (bytes: Buffer) => Buffer.concat([Buffer.from([bytes.length]), bytes]);
    expectToHold(wire, [
      ...NUMBERS,
      onWire('text', 'S', `00000005${BINARY_BYTES.toString('hex')}`),
      Buffer.concat([short(BINARY_BYTES), Buffer.from('t\x01')]),
      onWire('list', 'A', '0000000f' + '750007' + '663f000000' + '56' + '780000000101'),
      onWire('!', 'S', `00000005${Buffer.from('bytes').toString('hex')}`),
      onWire('at', 'T', '000000006553f100'),
      onWire('price', 'D', '02000007cf'),
      onWire('x-original-tenant', 'S', `00000004${Buffer.from('acme').toString('hex')}`),
      // Persistent, the priority, the correlation id, the message id, the timestamp and the type.
      Buffer.concat([
        Buffer.from([2, 3]),
        short(BINARY_BYTES),
        short(messageId),
        Buffer.from('1000000000000000', 'hex'),
        short(Buffer.from('paid')),
      ]),
    ]);
  }

  it('keep their types and bytes through storage, export and replay', async () => {
    const letter = await rejectedOn('typed', propertiesOf(BINARY));
    const exported = JSON.parse(
      (await service.call('GET', '/api/dead-letters/export?queue=typed')).bytes.toString(),
    );
    const base64 = BINARY_BYTES.toString('base64');
    expect(exported).toMatchObject({
      headers: {
        count: 3,
        small: 3,
        ratio: 2,
        big: typed('int64', '1234567890123456789'),
        text: typed('longstr', base64),
        nested: { list: [7, 0.5, null, typed('bytes', 'AQ==')] },
      },
      typedHeaders: { small: typed('int8', 3), ratio: typed('double', 2) },
      properties: {
        messageId: typed('bytes', base64),
        timestamp: typed('timestamp', '1152921504606846976'),
      },
    });

    await replay(letter);
    expectAsSent((await client.take('typed')).wire, BINARY_BYTES);
  });

  it('keep them through retries', async () => {
    target.rule = () => 500;
    await channel.assertQueue('second-look');
    await client.publish('', 'hooks', 'body', propertiesOf(BINARY));
    const [letter] = await service.deadLetters(1, 'queue=hooks');
    expect(letter.attempts).toBe(2);
    await replay(letter, { destination: 'second-look' });
    const { fields, wire } = await client.take('second-look');
    expect(fields.routingKey).toBe('second-look');
    expectAsSent(wire, BINARY_BYTES);
  });

  it('keep them through a REST receive and a nack', async () => {
    await client.publish('', 'inbox', 'body', propertiesOf('nacked'));
    const received = await service.receive('inbox');
    expect(received[0]).toMatchObject({
      headers: { small: 3, big: typed('int64', '1234567890123456789') },
      typedHeaders: { small: typed('int8', 3) },
    });
    await service.settle('nack', 'inbox', received);
    const again = await service.receive('inbox');
    expect(again[0].typedHeaders).toEqual(received[0].typedHeaders);
    await service.settle('ack', 'inbox', again);
  });

  const send = (sent: string, rest = '') =>
    service.post(
      '/api/queues/inbox/messages',
      `{"messages":[{"body":""${rest},"headers":${sent}}]}`,
    );

  it.each(['', ',"delay":"100ms"'])('have the types that a REST send%s gives', async (rest) => {
    const sent = '{"count":3,"small":{"!":"int8","value":3},"ratio":2.0,"big":1234567890123456789}';
    expect((await send(sent, rest)).status).toBe(200);
    expectToHold((await client.take('inbox')).wire, NUMBERS);
  });

  it.each([
    '{"!":"int8","value":300}',
    '{"!":"int32","value":1.5}',
    '{"!":"float","value":1e60}',
    '{"!":"bytes","value":"not base64!"}',
    '{"!":"encoded","value":"AWFW"}',
    '{"!":"money","value":1}',
    '12345678901234567890123',
    '1e999',
  ])('are refused over REST if a type cannot hold its value, as in %s', async (value) => {
    expect(await send(`{"a":${value}}`)).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining('headers: "a"') },
    });
  });

  it('include the user id of our own account, and headers that fill a frame', async () => {
    const userId = new URL(stage.amqpUrl).username;
    await theirQueue('large');
    await stage.manage('POST', `exchanges/${stage.name}/shop/publish`, {
      routing_key: 'large.paid',
      payload: 'body',
      payload_encoding: 'string',
      properties: { user_id: userId, cluster_id: 'c', headers: { big: 'h'.repeat(130_900) } },
    });
    const url = new URL('?maxFrameSize=200000', stage.amqpUrl).href;
    const roomy = await rawClient(stage, url);
    await roomy.take('large', { reject: true });
    await replay((await service.deadLetters(1, 'queue=large'))[0]);

    const { content, properties } = await roomy.take('large');
    expect(properties).toMatchObject({ userId, clusterId: 'c' });
    expect([content.toString(), properties.headers!.big.length]).toEqual(['body', 130_900]);
  });
});

it("reaches golevelup's handler for its routing key", async () => {
  Logger.overrideLogger(false);
  const golevelup = new AmqpConnection({ uri: stage.amqpUrl });
  await golevelup.init();
  stage.onClose(() => golevelup.close());
  const handled: unknown[] = [];
  const options = {
    exchange: 'shop',
    routingKey: 'nest.paid',
    queue: 'nest',
    queueOptions: { deadLetterExchange: 'shop.dead' },
  };
  // This kind of handler rejects a message whose key is not its own, without seeing it.
  await golevelup.createRpc(
    (order) => Promise.resolve(handled.push(order) === 1 ? new Nack() : undefined),
    options,
  );
  await golevelup.publish('shop', 'nest.paid', { order: 7 });

  await replay((await service.deadLetters(1, 'queue=nest'))[0]);
  await eventually(() => expect(handled).toEqual([{ order: 7 }, { order: 7 }]));
});

it('is decrypted by Rascal, has its attempts again, and can be edited', async () => {
  const profile = { key: 'ab'.repeat(32), ivLength: 16, algorithm: 'aes-256-cbc' };
  await theirQueue('secrets');
  await channel.bindQueue('dead', 'shop.dead', 'secrets');
  const rascal = await BrokerAsPromised.create(
    withDefaultConfig({
      vhosts: {
        [stage.name]: {
          connection: { url: stage.amqpUrl },
          exchanges: { shop: { assert: false } },
          queues: { secrets: { assert: false } },
          publications: {
            paid: { exchange: 'shop', routingKey: 'secrets.paid', encryption: 'main' },
          },
          subscriptions: { secrets: { queue: 'secrets' } },
        },
      },
      encryption: { main: profile },
    }),
  );
  stage.onClose(() => rascal.shutdown());
  const seen: unknown[] = [];
  const subscription = await rascal.subscribe('secrets');
  subscription.on('error', () => undefined);
  subscription.on('message', ({ fields }, content, ackOrNack) => {
    seen.push([fields.routingKey, content]);
    if (content.card === 'good') return ackOrNack();
    ackOrNack(new Error('Declined'), [
      { strategy: 'republish', attempts: 1 },
      { strategy: 'nack' },
    ]);
  });
  await rascal.publish('paid', { card: 'bad' });

  const [letter] = await service.deadLetters(1, 'queue=secrets');
  await replay(letter);
  expect(await reopened(letter)).toMatchObject({ error: 'Declined', origin: { exchange: 'shop' } });
  await replay(letter, { body: '{"card":"good"}' });
  const bad = ['secrets.paid', { card: 'bad' }];
  await eventually(() =>
    expect(seen).toEqual([bad, bad, bad, bad, ['secrets.paid', { card: 'good' }]]),
  );
});
