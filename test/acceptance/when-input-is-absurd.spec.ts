import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

const MB = 1024 * 1024;

let stage: Stage;
let service: Service;

beforeAll(async () => {
  stage = await Stage.create();
  await stage.sql('CREATE TABLE documents (document jsonb)');
  const queues = {
    plain: {},
    documents: { target: { table: { name: 'documents', columns: { document: 'a' } } } },
  };
  // With this little heap, anything that swells kills the process.
  service = await stage.start({ queues }, { NODE_OPTIONS: '--max-old-space-size=192' });
  await stage.publish('{"sale":{"a":[1]}}');
  await service.deadLetters(1);
});
afterAll(() => stage.close());
afterEach(() => stage.expectNextSaleStored());

const ODD = [
  '',
  '0',
  '1',
  '-1',
  '1.5',
  '1e99',
  '9'.repeat(18),
  '9'.repeat(30),
  '99999999999999.1',
  '0.0',
  '1h',
  '99999d',
  'true',
  'open',
  'plain',
  'a-b',
  '%',
  '\\',
  "'",
  '\0',
  '\ud800',
  '__proto__',
  '/',
  '/sale',
  '/sale/a/-',
  '/sale/a/0',
  '0000-01-01',
  '9999-12-31',
  '2030-01-01T24:61Z',
  'é'.repeat(300),
];
const odd = fc.constantFrom(...ODD);
const anything = fc.oneof(
  odd,
  odd,
  fc.constantFrom(0, 1, -1, 0.001, 1e21, true, null),
  fc.jsonValue({ maxDepth: 2 }),
);
const some = (keys: string, value: fc.Arbitrary<unknown> = anything) =>
  fc.dictionary(fc.constantFrom(...keys.split(' ')), value, { maxKeys: 2 });
const FILTERS = 'queue status cause q partial messageId correlationId since until upTo job';

it('answers no filter, cursor or path with 500', async () => {
  const paths =
    'dead-letters dead-letters/export dead-letters/* dead-letters/1/body causes jobs jobs/* audit queues/* queues/plain/stats queues/plain/delayed queues/plain/groups exchanges/*';
  const calls = fc.tuple(
    fc.constantFrom(...paths.split(' ')),
    odd,
    some(`${FILTERS} cursor limit replay range`, odd),
  );
  for (const [path, id, query] of fc.sample(calls, { seed: 1, numRuns: 400 })) {
    const url = `/api/${path.replace('*', new URLSearchParams({ id }).toString().slice(3))}?${new URLSearchParams(query as Record<string, string>).toString()}`;
    expect([url, (await service.call('GET', url)).status]).not.toEqual([url, 500]);
  }
});

it('answers no job, patch, message or setting with 500', async () => {
  const operation = fc.record({
    op: fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test'),
    path: odd,
    from: odd,
    value: anything,
  });
  const merged = (...parts: fc.Arbitrary<object>[]) =>
    fc.tuple(...parts).map((objects) => Object.assign({}, ...objects));
  const job = fc.record({
    action: fc.constant('replay'),
    filter: some(`${FILTERS} ids`),
    dryRun: fc.boolean(),
  });
  const calls = fc.oneof(
    fc.tuple(
      fc.constant('POST jobs'),
      merged(job, some('ratePerSecond trial reason destination newId patch')),
    ),
    fc.tuple(
      fc.constant('POST jobs'),
      fc.record({
        action: fc.constant('replay'),
        filter: fc.constant({}),
        dryRun: fc.constant(true),
        patch: fc.array(operation, { maxLength: 2 }),
      }),
    ),
    fc.tuple(fc.constant('POST dead-letters/1/replay'), some('body destination newId')),
    fc.tuple(
      fc.constant('POST queues/plain/messages'),
      fc.record({
        messages: fc.tuple(
          merged(
            fc.record({ body: odd }),
            some('id groupId delay ttl contentType encoding'),
            fc.record({ headers: some(ODD.join(' ')) }),
          ),
        ),
      }),
    ),
    fc.tuple(
      fc.constantFrom('POST queues/plain/ack', 'POST queues/plain/extend'),
      merged(fc.record({ locks: fc.array(odd) }), some('ackTimeout')),
    ),
    fc.tuple(
      fc.constant('PUT queues/made'),
      some('delay ackTimeout deadLetterQueue onDeadLetter retry'),
    ),
  );
  for (const [route, body] of fc.sample(calls, { seed: 1, numRuns: 400 })) {
    const [method, path] = route.split(' ') as [string, string];
    expect([
      route,
      body,
      (await service.call(method, `/api/${path}`, { body })).status,
    ]).not.toEqual([route, body, 500]);
  }
  expect(service.output).not.toContain('"error"');
});

it.each<[string, () => string | Buffer, number, Record<string, string>?]>([
  ['ten million values', () => `{"messages":[${'{},'.repeat(10_000_000)}{}]}`, 413],
  ['a million levels', () => '['.repeat(MB), 400],
  ['a gzip bomb', () => gzipSync(Buffer.alloc(200 * MB)), 413, { 'content-encoding': 'gzip' }],
  ['45,000 bad messages', () => `{"messages":[${'{},'.repeat(45_000)}{}]}`, 400],
])('refuses a request with %s', async (_, body, status, headers = {}) => {
  expect((await service.post('/api/queues/plain/messages', body(), headers)).status).toBe(status);
});

it('gets through a backlog of the largest messages', async () => {
  await service.post('/api/queues/documents/pause');
  const text = `{"a":"${'x'.repeat(10 * MB - 8)}"}`;
  for (const body of [...range(5).map(() => text), `{"a":[${'1,'.repeat(4 * MB)}1]}`])
    await stage.publish(body, {}, 'documents');
  await service.post('/api/queues/documents/resume');

  expect((await service.deadLetters(1, 'queue=documents'))[0].error).toMatch(
    /limit of 1000000 values/,
  );
  await eventually(async () => expect(await stage.sql('SELECT FROM documents')).toHaveLength(5));
  await service.drained('documents');
});
