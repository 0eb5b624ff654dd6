import { Client } from 'pg';
import { COLUMNS, TYPES } from '../fixtures/column-cases';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';

const table = (name: string, columns: object) => ({ target: { table: { name, columns } } });
const cases = COLUMNS.flatMap(([type, mapping, cases], index) =>
  cases.map(([json, result]) => ({ type, mapping, json, result, column: `c${index}` })),
).map((item, id) => ({ ...item, id }));

let stage: Stage;
let service: Service;
let results: Map<number, { stored?: string; error?: string }>;

beforeAll(async () => {
  stage = await Stage.create();
  await stage.sql(`
    ${TYPES};
    CREATE TABLE kinds (id int, ${COLUMNS.map(([type], index) => `c${index} ${type}`).join()});
    CREATE TABLE people (name text, user_id text, mongo_id text, id text);
    CREATE TABLE earlier (span interval, user_id text, count int[], amount numeric(5,2))`);
  // No result may depend on these.
  for (const setting of [
    "DateStyle = 'SQL, DMY'",
    'IntervalStyle = sql_standard',
    "TimeZone = 'America/Los_Angeles'",
    'array_nulls = off',
    "lc_monetary = 'C'",
  ])
    await stage.adminSql(`ALTER DATABASE ${stage.name} SET ${setting}`);
  const columns = COLUMNS.map(([, mapping], index) => [
    `c${index}`,
    { path: `c${index}`, ...mapping },
  ]);
  service = await stage.start({
    sales: false,
    queues: {
      kinds: table('kinds', { id: 'id', ...Object.fromEntries(columns) }),
      people: table('people', { name: 'name', user_id: 'user.id', mongo_id: '_id', id: 'id' }),
      earlier: table('earlier', { span: 'span', user_id: 'user.id', count: 'n', amount: 'amount' }),
    },
  });

  await Promise.all(
    cases.map(({ id, column, json }) =>
      stage.publish(`{"id":${id},"${column}":${json}}`, { messageId: String(id) }, 'kinds'),
    ),
  );
  const printed = COLUMNS.map((_, index) => `c${index}::text`).join();
  const plainly = encodeURIComponent('-c TimeZone=UTC -c DateStyle=ISO -c IntervalStyle=postgres');
  const reader = new Client(`${stage.databaseUrl}?options=${plainly}`);
  await reader.connect();
  stage.onClose(() => reader.end());
  results = await eventually(async () => {
    const { rows } = await reader.query(`SELECT id, coalesce(${printed}) AS stored FROM kinds`);
    const { items } = await service.get('/api/dead-letters?limit=1000');
    const found = new Map<number, object>(rows.map(({ id, stored }) => [id, { stored }]));
    for (const { messageId, error } of items) found.set(Number(messageId), { error });
    expect(cases.filter(({ id }) => !found.has(id))).toEqual([]);
    return found;
  });
});
afterAll(() => stage.close());

it.each(cases)('$type $mapping: $json gives $result', ({ id, result }) => {
  expect(results.get(id)).toEqual(
    typeof result === 'string' ? { stored: result } : { error: expect.stringMatching(result) },
  );
});

it('finds a key under another spelling, where only one fits', async () => {
  const bodies = {
    other: { Name: 'other', User: { I_D: '1' } },
    exact: { name: 'exact', user: { id: '2', Id: '3' } },
    taken: { name: 'taken', _id: '4' },
    rivals: { name: 'rivals', user: { Id: '5', ID: '6' } },
  };
  for (const [messageId, body] of Object.entries(bodies))
    await stage.publish(JSON.stringify(body), { messageId }, 'people');

  expect((await service.deadLetterOf('rivals')).error).toMatch(/ambiguous: "Id" and "ID"/);
  await eventually(async () =>
    expect(await stage.sql('SELECT * FROM people ORDER BY name')).toEqual([
      { name: 'exact', user_id: '2', mongo_id: null, id: null },
      { name: 'other', user_id: '1', mongo_id: null, id: null },
      { name: 'taken', user_id: null, mongo_id: '4', id: null },
    ]),
  );
});

it('knows a message that version 0.1.0 stored for a repeat, though it now reads it otherwise', async () => {
  await stage.sql(`
    INSERT INTO dlc.receipts (queue, message_id, fingerprint)
    SELECT 'earlier', id, hashtextextended(ROW(span, NULL::text, count, amount)::text, 0)
    FROM (VALUES ('refused', '90000000', '{"1000","0"}', '0'), ('respelt', 'PT1H', NULL, '1.50'),
                 ('reused', 'PT1H', NULL, NULL)) AS earlier(id, span, count, amount)`);
  const publish = (messageId: string, body: string) =>
    stage.publish(body, { messageId }, 'earlier');
  await publish('refused', '{"span":90000000,"n":[1e3,-0],"amount":0.00}');
  await publish('respelt', '{"span":"PT1H","User":{"Id":"u"},"amount":1.50}');
  await publish('reused', '{"span":"PT2H"}');
  await publish('new', '{"amount":1}');
  await eventually(async () => expect(await stage.sql('SELECT FROM earlier')).toHaveLength(1));
  await publish('new', '{"amount":1,"User":{"Id":"u"}}');

  for (const id of ['reused', 'new'])
    expect((await service.deadLetterOf(id)).error).toMatch(/already used/);
  await service.drained('earlier');
  await service.deadLetters(2, 'queue=earlier');
});
