import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

const trigger = (table: string, body: string) => `
  CREATE OR REPLACE FUNCTION ${table}_check() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN ${body}; RETURN NEW; END $$;
  CREATE OR REPLACE TRIGGER checked BEFORE INSERT ON ${table} FOR EACH ROW EXECUTE FUNCTION ${table}_check()`;
const triggered = (table: string, body: string) =>
  `CREATE TABLE ${table} (n int); ${trigger(table, body)}`;

/** For each table: how it is made, what the hold says, and what mends it. */
// prettier-ignore
const FAULTS: [table: string, make: string, reason: RegExp, mend: string][] = [
  ['parted', 'CREATE TABLE parted (n int) PARTITION BY RANGE (n)', /no partition/, 'CREATE TABLE part PARTITION OF parted DEFAULT'],
  ['raising', triggered('raising', "RAISE 'secret %', NEW.n"), /P0001, in PL\/pgSQL function raising_check/, trigger('raising', 'NULL')],
  ['dividing', triggered('dividing', 'PERFORM NEW.n / 0'), /division by zero/, trigger('dividing', 'NULL')],
  ['audited', `CREATE TABLE log (who text NOT NULL); ${triggered('audited', 'INSERT INTO log VALUES (NULL)')}`, /not-null/, 'ALTER TABLE log ALTER who DROP NOT NULL'],
  ['defaulted', "CREATE TABLE defaulted (n int, at int DEFAULT current_user::text::int)", /invalid input syntax/, 'ALTER TABLE defaulted ALTER at DROP DEFAULT'],
  ['nulled', "CREATE TABLE nulled (n int, tenant text NOT NULL DEFAULT current_setting('app.tenant', true))", /"tenant".*not-null/, "ALTER TABLE nulled ALTER tenant SET DEFAULT 'a'"],
  ['exhausted', "CREATE TABLE exhausted (n int, id smallserial); SELECT setval('exhausted_id_seq', 32767)", /maximum value/, "SELECT setval('exhausted_id_seq', 1)"],
  ['overflowing', 'CREATE SEQUENCE wide START 3000000000; CREATE TABLE overflowing (n int, id int DEFAULT nextval(\'wide\'))', /out of range/, 'ALTER TABLE overflowing ALTER id TYPE bigint'],
  ['lagging', 'CREATE TABLE lagging (n int, id serial PRIMARY KEY); INSERT INTO lagging SELECT NULL, generate_series(1, 5000)', /duplicate key/, "SELECT setval('lagging_id_seq', 5000)"],
  ['closed', 'CREATE TABLE closed (n int CONSTRAINT shut CHECK (false))', /"shut"/, 'ALTER TABLE closed DROP CONSTRAINT shut'],
  ['secured', 'CREATE TABLE secured (n int); ALTER TABLE secured ENABLE ROW LEVEL SECURITY', /CREATE POLICY/, 'CREATE POLICY open ON secured FOR INSERT WITH CHECK (true)'],
  ['policed', 'CREATE TABLE policed (n int); ALTER TABLE policed ENABLE ROW LEVEL SECURITY; CREATE POLICY open ON policed WITH CHECK (false)', /row-level security/, 'ALTER POLICY open ON policed WITH CHECK (true)'],
  ['fleeting', 'CREATE TABLE fleeting (n int) PARTITION BY LIST (n); CREATE UNLOGGED TABLE lost PARTITION OF fleeting DEFAULT', /lost SET LOGGED/, 'ALTER TABLE lost SET LOGGED'],
];

/** Tables that refuse only the row 13. */
// prettier-ignore
const CHOOSY: [table: string, make: string, error: RegExp][] = [
  ['validated', triggered('validated', "IF NEW.n = 13 THEN RAISE 'unlucky'; END IF"), /unlucky/],
  ['generating', 'CREATE TABLE generating (n int, share int GENERATED ALWAYS AS (1 / (n - 13)) STORED)', /division by zero/],
  ['tenanted', 'CREATE TABLE tenanted (n int); ALTER TABLE tenanted ENABLE ROW LEVEL SECURITY; CREATE POLICY mine ON tenanted WITH CHECK (n <> 13)', /row-level security/],
  ['indexed', 'CREATE TABLE indexed (n int); CREATE UNIQUE INDEX ON indexed (abs(n)); INSERT INTO indexed VALUES (-13)', /duplicate key/],
  ['referring', 'CREATE TABLE known (n int PRIMARY KEY); INSERT INTO known VALUES (1), (2); CREATE TABLE referring (n int REFERENCES known)', /foreign key/],
];

let stage: Stage;
let service: Service;

const publish = (table: string, n: number) =>
  stage.publish(`{"n":${n}}`, { messageId: `${table}-${n}` }, table);
const rowsBecome = (table: string, count: number) =>
  eventually(async () =>
    expect(await stage.sql(`SELECT FROM public.${table} WHERE n > 0`)).toHaveLength(count),
  );

beforeAll(async () => {
  stage = await Stage.create();
  const tables = [...FAULTS, ...CHOOSY];
  // As a login named dlc would, this one has the service's own schema first on its search path.
  await stage.sql(`
    ${tables.map(([, make]) => make).join(';')};
    CREATE TABLE jobs (n int); CREATE TABLE keyed (n int PRIMARY KEY);
    CREATE TABLE altered (n numeric); CREATE TABLE sales ("itemName" text, "Price" real);
    CREATE ROLE ${stage.name} LOGIN PASSWORD 'guest';
    ALTER ROLE ${stage.name} SET search_path = dlc, public;
    GRANT CREATE ON DATABASE ${stage.name} TO ${stage.name};
    GRANT INSERT ON ALL TABLES IN SCHEMA public TO ${stage.name};
    GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO ${stage.name}`);
  const queues = [...tables.map(([name]) => name), 'jobs', 'keyed', 'altered'].map((name) => [
    name,
    { retry: { maxAttempts: 1 }, target: { table: { name, columns: { n: 'n' } } } },
  ]);
  const login = { username: stage.name, password: 'guest' };
  service = await stage.start(
    { queues: Object.fromEntries(queues) },
    { DATABASE_URL: Object.assign(new URL(stage.databaseUrl), login).href },
  );
});
afterAll(() => stage.close());

it.concurrent.each(FAULTS)('holds for %s until it is mended', async (table, _, reason, mend) => {
  await Promise.all(range(5).map((index) => publish(table, index + 1)));
  await service.depthsBecome({ state: 'holding', reason: expect.stringMatching(reason) }, table);
  await stage.sql(mend);

  await rowsBecome(table, 5);
  await service.deadLetters(0, `queue=${table}`);
  expect(service.output).not.toContain('secret');
});

it.concurrent.each(CHOOSY)('blames the one row that %s refuses', async (table, _, error) => {
  for (const n of [13, 1, 2]) await publish(table, n);
  expect((await service.deadLetterOf(`${table}-13`)).error).toMatch(error);
  await rowsBecome(table, 2);

  await stage.publish('{"n":13}', { messageId: `${table}-alone` }, table);
  expect((await service.deadLetterOf(`${table}-alone`)).error).toMatch(error);
  await rowsBecome(table, 2);
});

it.each(['BEFORE', 'AFTER'])('holds a lone row when a trigger %s it breaks', async (when) => {
  const n = when.length;
  await publish('keyed', n);
  await eventually(async () =>
    expect(await stage.sql(`SELECT FROM keyed WHERE n = ${n}`)).toHaveLength(1),
  );
  await stage.sql(`
    CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'down'; END $$;
    CREATE TRIGGER failing ${when} INSERT ON keyed FOR EACH ROW EXECUTE FUNCTION fail()`);
  await publish('keyed', 10 * n);

  await service.depthsBecome({ state: 'holding' }, 'keyed');
  await stage.sql('DROP TRIGGER failing ON keyed');
  await service.drained('keyed');
  await service.deadLetters(0, 'queue=keyed');
});

it("takes the user's table, and not the service's own of the same name", async () => {
  await publish('jobs', 1);
  await rowsBecome('jobs', 1);
});

it('goes by the type that a column has now, and not a moment ago', async () => {
  await publish('altered', 1);
  await rowsBecome('altered', 1);
  await stage.sql('ALTER TABLE altered ALTER n TYPE numeric(5,1)');
  await publish('altered', 1.25);
  expect((await service.deadLetterOf('altered-1.25')).error).toMatch(/would be rounded/);

  await stage.sql('ALTER TABLE altered ALTER n TYPE numeric');
  await publish('altered', 1.75);
  await rowsBecome('altered', 2);
});

it('holds sales for a table that would round them, with the statement that mends it', async () => {
  await stage.publishSales(1);
  await service.depthsBecome({ state: 'holding' });
  await stage.sql(/ALTER TABLE.*/.exec((await service.depths()).reason)![0]);

  await eventually(async () =>
    expect(await stage.sql('SELECT * FROM sales')).toEqual([{ itemName: 'sale-0', Price: '1.00' }]),
  );
});
