import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { parse, stringify } from 'yaml';
import { ROOT, runDlc } from '../support/service';
import { Stage } from '../support/stage';

let stage: Stage;
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

const http = { target: { http: { url: 'http://127.0.0.1:1/' } } };

function check(config: object, env: NodeJS.ProcessEnv = {}) {
  writeFileSync(join(stage.dir, 'dlc.yaml'), stringify(config));
  return runDlc(['check'], { cwd: stage.dir, env: { ...stage.env, ...env } });
}

it('prints the retry schedule, and changes nothing', async () => {
  const retry = { maxAttempts: 10, initialInterval: '5s', multiplier: 3, maxInterval: '300s' };
  const { code, stdout } = await check({ queues: { transfers: { ...http, retry } } });

  expect(stdout).toContain(
    '10 attempts, with waits of 5s, 15s, 45s, 135s, 300s, 300s, 300s, 300s, 300s',
  );
  expect([code, stdout.trim().split('\n').at(-1)]).toEqual([0, 'Errors: 0. Risks: 0.']);
  expect(await stage.manage('GET', `queues/${stage.name}`)).toEqual([]);
  expect(await stage.sql("SELECT FROM pg_tables WHERE schemaname IN ('public', 'dlc')")).toEqual(
    [],
  );

  await (await stage.start({ queues: { transfers: http } })).stop();
  expect((await check({ queues: { transfers: http } })).stdout).toContain('Errors: 0. Risks: 0.');
});

it('names queues that would drop messages, and mappings that do not fit', async () => {
  const channel = await stage.channel();
  await channel.assertQueue('capped', { maxLength: 10, messageTtl: 3_600_000 });
  await channel.assertQueue('limited', {
    arguments: { 'x-queue-type': 'quorum', 'x-delivery-limit': 3 },
  });
  await stage.publish('kept', {}, 'capped');
  await stage.sql('CREATE TABLE t (a text)');

  const { code, stdout } = await check({
    queues: {
      capped: http,
      limited: http,
      rows: { target: { table: { name: 't', columns: { b: 'b' } } } },
    },
  });
  expect(code).toBe(1);
  for (const text of [
    'past x-max-length',
    'older than x-message-ttl',
    'more than 3 times',
    'has no column "b"\n         Fix: map one of a',
  ]) {
    expect(stdout).toContain(text);
  }
  expect(await stage.ready('capped')).toBe(1);
});

it("goes on past a queue that is another connection's alone", async () => {
  await (await stage.channel()).assertQueue('taken', { exclusive: true });

  const { code, stdout } = await check({ sales: false, queues: { taken: http, free: http } });

  expect(code).toBe(1);
  expect(stdout).toMatch(/exclusive to another connection[^]*\nfree\n[^]*will be declared/);
  expect(stdout).toContain('Errors: 1.');
});

it('names each missing right', async () => {
  const AMQP_URL = await stage.account({
    configure: '^(?!a$)',
    write: '^(?!dlc\\.errors$)',
    read: '^(?!b$)',
  });
  const { stdout } = await check({ sales: false, queues: { a: http, b: http } }, { AMQP_URL });

  expect(new Set(stdout.match(/"\w+" right on [^,]+/g))).toEqual(
    new Set(['"configure" right on a', '"write" right on dlc.errors', '"read" right on b']),
  );
});

it('names servers that it cannot reach, without their passwords', async () => {
  const DATABASE_URL = Object.assign(new URL(stage.databaseUrl), { password: 'hunter2' }).href;
  const { code, stdout } = await check({}, { AMQP_URL: `${stage.amqpUrl}-typo`, DATABASE_URL });

  expect(code).toBe(1);
  expect(stdout).toMatch(/vhost .* does not exist[^]*password authentication failed/);
  for (const password of ['hunter2', new URL(stage.amqpUrl).password])
    expect(stdout).not.toContain(password);
});

it('ships a JSON Schema that takes the examples and refuses a typo', () => {
  const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
  const isValid = new Ajv({ strict: false, validateFormats: false }).compile(
    JSON.parse(read('dist/dlc.schema.json')),
  );

  for (const example of ['http-target', 'table-target', 'collect']) {
    isValid(parse(read(`examples/${example}/dlc.yaml`)));
    expect(isValid.errors).toBeNull();
  }
  expect(isValid({ queues: { a: { retry: { maxAttemps: 1 } } } })).toBe(false);
  expect(isValid({ queues: { a: { retry: { maxAttempts: 'many' } } } })).toBe(false);
});
