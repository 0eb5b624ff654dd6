import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { eventually } from '../support/eventually';
import { ROOT, type Service } from '../support/service';
import { range, Stage } from '../support/stage';

const example = (file: string) => readFileSync(join(ROOT, 'examples/table-target', file), 'utf8');
const table = (name: string, columns: object) => ({ target: { table: { name, columns } } });

let stage: Stage;
let service: Service;

const rowsOf = (select: string, count: number) =>
  eventually(async () => {
    const rows = await stage.sql(select);
    expect(rows).toHaveLength(count);
    return rows;
  });

beforeAll(async () => {
  stage = await Stage.create();
  await stage.sql(`
    ${example('clicks.sql')}
    CREATE SCHEMA "Team";
    CREATE DOMAIN code AS varchar(3);
    CREATE TABLE "Team"."Kinds; --" (
      id bigint, code code, raw jsonb, tags text[], day date, "isOn" boolean, state text NOT NULL DEFAULT 'new');
    CREATE TABLE misfit (a text)`);
  const config = parse(example('dlc.yaml'));
  config.queues.kinds = table('Team.Kinds; --', {
    id: 'id',
    code: 'items[0].code',
    raw: '$',
    tags: 'tags',
    day: ['the.day'],
    isOn: 'on',
    state: 'state',
  });
  config.queues.misfit = table('misfit', { a: 'a', b: 'b' });
  service = await stage.start(config);
});
afterAll(() => stage.close());

it('has no sales table, queue or endpoint with sales: false', async () => {
  expect(await stage.sql("SELECT to_regclass('sales') AS sales")).toEqual([{ sales: null }]);
  await expect(stage.ready('sales-event-queue')).rejects.toThrow('NOT_FOUND');
  expect((await service.post('/db-service', {})).status).toBe(404);
});

it('writes each id once, and only the bad rows of a batch fail', async () => {
  await stage.sql("ALTER TABLE clicks ADD CHECK (visitor <> 'u-13')");
  const click = (index: number) =>
    stage.publish(
      `{"user":{"id":"u-${index}"},"order":{"total":19.90}}`,
      { messageId: `click-${index}` },
      'clicks',
    );
  await Promise.all([...range(300), ...range(300)].map(click));

  await service.drained('clicks');
  expect((await rowsOf('SELECT amount FROM clicks', 299))[0]).toEqual({ amount: '19.90' });
  expect((await service.deadLetterOf('click-13')).error).toMatch(/^SQLSTATE 23514/);
});

it('maps values of every kind exactly, and leaves a missing one to its default', async () => {
  await stage.publish(
    '{"id":9007199254740993,"items":[{"code":"abc"}],"tags":["a,\\"b",null],"the.day":"2030-01-02","on":true,"n":1.10}',
    {},
    'kinds',
  );
  await stage.publish('{"id":1e3,"state":"old"}', {}, 'kinds');

  expect(
    await rowsOf(
      `SELECT id, code, raw->>'n' AS n, tags, day::text, "isOn", state FROM "Team"."Kinds; --" ORDER BY id`,
      2,
    ),
  ).toEqual([
    { id: '1000', code: null, n: null, tags: null, day: null, isOn: null, state: 'old' },
    {
      id: '9007199254740993',
      code: 'abc',
      n: '1.10',
      tags: ['a,"b', null],
      day: '2030-01-02',
      isOn: true,
      state: 'new',
    },
  ]);
});

it.each([
  [
    'clicks',
    '{"user":{"id":"u"},"order":{"total":0.125}}',
    /order\.total "0.125" would be rounded/,
  ],
  ['clicks', '{"user":{"id":"u"},"order":{"total":"1,234"}}', /not a plain decimal/],
  ['clicks', '{"order":{"total":1}}', /user\.id is missing/],
  ['clicks', '{"User":1}', /none of the mapped paths/],
  ['kinds', '{"id":1.5}', /would be rounded/],
  ['kinds', '{"items":[{"code":"abcd"}]}', /too long/],
  ['kinds', '{"the.day":"01/02/2030"}', /not an ISO 8601 date/],
])('on %s, refuses to alter %s to make it fit', async (queue, body, cause) => {
  await stage.publish(body, { messageId: body }, queue);
  expect(await service.deadLetterOf(body)).toMatchObject({
    attempts: 1,
    error: expect.stringMatching(cause),
  });
});

it('reports a mapping that does not fit at start-up, and holds until it does', async () => {
  await eventually(() => expect(service.output).toMatch(/misfit will hold.*has no column \\"b\\"/));
  await stage.publish('{"a":"1","b":"2"}', {}, 'misfit');
  await service.depthsBecome({ state: 'holding', unacked: 1 }, 'misfit');

  await stage.sql('ALTER TABLE misfit ADD b text');
  await rowsOf('SELECT FROM misfit', 1);

  await stage.sql('TRUNCATE misfit; ALTER TABLE misfit ADD c text NOT NULL');
  await stage.publish('{"a":"1","b":"2"}', {}, 'misfit');
  await service.depthsBecome(
    { state: 'holding', reason: expect.stringContaining('needs a value for "c"') },
    'misfit',
  );
  await service.deadLetters(0, 'queue=misfit');
});
