import { gzipSync } from 'node:zlib';
import { ClientProxyFactory, Transport } from '@nestjs/microservices';
import { firstValueFrom } from 'rxjs';
import type { Service } from '../support/service';
import { sale, SALES, Stage } from '../support/stage';

let stage: Stage;
let service: Service;

beforeAll(async () => {
  stage = await Stage.create();
  service = await stage.start();
});
afterAll(() => stage.close());

describe('on the queue', () => {
  it('is stored digit for digit', async () => {
    await stage.publish(sale('digits-1', '110.10'));
    await stage.publish('{"sale":{"itemName":"digits-2","price":9007199254740993.100}}');

    expect(await stage.rows(2, 'digits-%')).toEqual(
      expect.arrayContaining([
        { itemname: 'digits-1', price: '110.10' },
        { itemname: 'digits-2', price: '9007199254740993.100' },
      ]),
    );
  });

  it('keeps a name that looks like SQL or an array as text', async () => {
    const name = `text-'); DROP TABLE sales; --{"a",NULL}\\ 🖨`;
    await stage.publish(sale(name));
    expect(await stage.rows(1, 'text-%')).toEqual([{ itemname: name, price: '1.00' }]);
  });

  const plain = (name: string) => Buffer.from(sale(`${name} é€`, '110.10'));
  it.each<[string, (name: string) => Buffer, object]>([
    ['a byte-order mark', (name) => Buffer.concat([Buffer.from('\uFEFF'), plain(name)]), {}],
    [
      'utf-16le',
      (name) => Buffer.from(plain(name).toString(), 'utf16le'),
      { contentType: 'application/json; charset=utf-16le' },
    ],
    ['encoding gzip', (name) => gzipSync(plain(name)), { contentEncoding: 'gzip' }],
    ['encoding gzip:UTF-8', (name) => gzipSync(plain(name)), { contentEncoding: 'gzip:UTF-8' }],
    ['encoding UTF-8', plain, { contentEncoding: 'UTF-8' }],
  ])('with %s gives the same row as the plain body', async (name, body, properties) => {
    await stage.publish(body(name), properties);
    expect(await stage.rows(1, `${name} %`)).toEqual([{ itemname: `${name} é€`, price: '110.10' }]);
  });

  it('twice under one id is one row', async () => {
    await Promise.all([1, 2].map(() => stage.publish(sale('twice'), { messageId: 'twice' })));
    await stage.rows(1, 'twice');
    await stage.publish(sale('twice'), { messageId: 'twice' });
    await stage.expectNextSaleStored();
    await service.drained();

    await stage.rows(1, 'twice');
    await service.deadLetters(0);
  });

  it('under a used id with another price is one row and one dead letter', async () => {
    await stage.publish(sale('reused', '1.00'), { messageId: 'reused' });
    await stage.rows(1, 'reused');
    await stage.publish(sale('reused', '2.00'), { messageId: 'reused' });

    expect((await service.deadLetterOf('reused')).error).toMatch(/id was already used/);
    expect(await stage.rows(1, 'reused')).toEqual([{ itemname: 'reused', price: '1.00' }]);
  });

  it('twice with no id is two rows', async () => {
    await Promise.all([1, 2].map(() => stage.publish(sale('no-id'))));
    expect(await stage.rows(2, 'no-id')).toHaveLength(2);
  });

  it('that the table refuses fails alone, and its batch is stored', async () => {
    await stage.sql("ALTER TABLE sales ADD CONSTRAINT not_seven CHECK (itemName <> 'batch-7')");
    await stage.publishSales(200, 'batch');

    await stage.rows(199, 'batch-%');
    expect(await service.deadLetterOf('batch-7')).toMatchObject({
      attempts: 1,
      error: expect.stringContaining('not_seven'),
    });
  });

  it('from `dlc send` is stored', async () => {
    const { code, stdout } = await service.dlc('send', SALES, sale('from-cli'), '--id', 'cli-1');
    expect([code, stdout]).toEqual([0, `Sent cli-1 to ${SALES}\n`]);
    await stage.rows(1, 'from-cli');
  });
});

describe('at POST /db-service', () => {
  it('is answered with the stored sale', async () => {
    const answer = await service.post(
      '/db-service',
      '{"Sale":{"item_name":" http ","PRICE":"110,10"}}',
    );
    expect(answer).toMatchObject({ status: 200, body: { itemName: 'http', price: '110.10' } });
    await stage.rows(1, 'http');
  });

  it('is stored once for its Idempotency-Key, and refused with 409 if it differs', async () => {
    const post = (price: string) =>
      service.post('/db-service', sale('keyed', price), { 'idempotency-key': 'keyed' });
    const answers = await Promise.all([post('5'), post('5'), post('5')]);

    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect((await post('6')).status).toBe(409);
    await stage.rows(1, 'keyed');
  });

  it.each<[number, RegExp, string | Buffer, Record<string, string>?]>([
    [400, /not valid JSON/, '{"sale":'],
    [400, /empty/, ''],
    [422, /sale\.price "1,234" is ambiguous/, sale('x', '1,234')],
    [422, /sale\.itemName is missing/, '{"sale":{"price":1}}'],
    [413, /limit is 1048576 bytes/, sale('x'.repeat(1_100_000))],
    [
      413,
      /once decompressed/,
      gzipSync(Buffer.alloc(50_000_000, ' ')),
      { 'content-encoding': 'gzip' },
    ],
    [415, /"klingon"/, sale('x'), { 'content-type': 'application/json; charset=klingon' }],
  ])('is refused with %i and %s', async (status, detail, body, headers = {}) => {
    expect(await service.post('/db-service', body, headers)).toMatchObject({
      status,
      headers: { 'content-type': expect.stringContaining('application/problem+json') },
      body: { status, detail: expect.stringMatching(detail) },
    });
  });

  it('gets 500 for an unexpected error, which leaks into neither answer nor log', async () => {
    await stage.sql(`
      CREATE FUNCTION explode() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no %', NEW.itemName; END $$;
      CREATE TRIGGER explode BEFORE INSERT ON sales FOR EACH ROW WHEN (NEW.itemName = 'confidential') EXECUTE FUNCTION explode()`);
    const answer = await service.post('/db-service', sale('confidential'));
    await stage.publish(sale('confidential'), { messageId: 'explodes' });

    expect(answer.status).toBe(500);
    expect(await service.deadLetterOf('explodes')).toMatchObject({ attempts: 4 });
    expect(JSON.stringify(answer.body) + service.output).not.toContain('confidential');
  });
});

describe('from a Nest ClientProxy', () => {
  const clientOf = (options: object) => {
    const client = ClientProxyFactory.create({
      transport: Transport.RMQ,
      options: { urls: [stage.amqpUrl], ...options },
    });
    stage.onClose(() => client.close());
    return client;
  };

  it('as an event is stored', async () => {
    const client = clientOf({ queue: SALES, noAssert: true, persistent: true });
    await firstValueFrom(client.emit('sale.made', { sale: { itemName: 'emitted', price: 7.5 } }));
    expect(await stage.rows(1, 'emitted')).toEqual([{ itemname: 'emitted', price: '7.5' }]);
  });

  it('as a request is answered, whether it is good or bad', async () => {
    const client = clientOf({ queue: 'sales-rpc-queue' });
    const send = (pattern: string, price: string) =>
      firstValueFrom(client.send(pattern, { sale: { itemName: 'asked', price } }));

    await expect(send('sales.record', '110.10')).resolves.toEqual({
      itemName: 'asked',
      price: '110.10',
    });
    await expect(send('sales.record', '-1')).rejects.toMatchObject({
      status: 422,
      message: expect.stringMatching(/price.*negative/),
    });
    await expect(send('sales.other', '1')).rejects.toMatchObject({ status: 422 });
    await stage.rows(1, 'asked');
  });

  it('with nobody waiting for the answer is not dropped', async () => {
    const client = clientOf({ queue: 'sales-rpc-queue' });
    await firstValueFrom(
      client.emit('sales.record', { sale: { itemName: 'unasked', price: '1' } }),
    );
    await firstValueFrom(client.emit('sales.record', { sale: { itemName: 'unasked' } }));

    await stage.publish(
      '{"pattern":"sales.record","data":{}}',
      { replyTo: 'gone' },
      'sales-rpc-queue',
    );

    await stage.rows(1, 'unasked');
    const errors = (await service.deadLetters(2, 'queue=sales-rpc-queue')).map(
      ({ error }) => error,
    );
    expect(errors.sort()).toEqual(['sale is missing', 'sale.price is missing']);
  });
});
