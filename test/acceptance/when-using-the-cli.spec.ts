import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Proxy } from '../support/proxy';
import { MAIN, ROOT, runDlc, type Service } from '../support/service';
import { range, SALES, sale, Stage } from '../support/stage';

const ORDERS = 'orders';
const CONTROLS = /[^\P{Cc}\n]|\p{Bidi_Control}/u;

let stage: Stage;
let service: Service;
let target: DataService;
let database: Proxy;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  database = await stage.proxy(stage.databaseUrl);
  service = await stage.start(
    { queues: { [ORDERS]: target.queue() } },
    { DATABASE_URL: database.url, DLC_TOKEN: 'an-operator-token-for-tests' },
  );
});
afterAll(() => stage.close());
beforeEach(() => target.reset());

function envOf(env: NodeJS.ProcessEnv = {}) {
  return { PATH: process.env.PATH, DLC_URL: service.url, DLC_TOKEN: service.token, ...env };
}

function dlc(args: string[], input?: string, env?: NodeJS.ProcessEnv) {
  return runDlc(args, { env: envOf(env), cwd: stage.dir, input });
}

async function json(...args: string[]) {
  const { code, stdout, stderr } = await dlc([...args, '--json']);
  if (code !== 0) throw new Error(`dlc ${args.join(' ')}: ${String(code)}\n${stdout}${stderr}`);
  return JSON.parse(stdout);
}

/** For output with counts: a busy service gives `?` for one that it cannot read in time. */
function prints(args: string[], pattern: RegExp) {
  return eventually(async () => expect((await dlc(args)).stdout).toMatch(pattern));
}

/** A command that the test talks to while it runs. */
function begin(args: string[], env?: NodeJS.ProcessEnv) {
  const child = spawn(process.execPath, [MAIN, ...args], { env: envOf(env), cwd: stage.dir });
  stage.onClose(() => child.kill('SIGKILL'));
  const run = {
    child,
    stderr: '',
    code: once(child, 'close').then(([code]) => code),
    says: (text: string) => eventually(() => expect(run.stderr).toContain(text)),
  };
  child.stdout.resume();
  child.stderr.on('data', (text) => (run.stderr += text));
  return run;
}

/** Dead letters that a search for `word` finds, newest first. The target would take them now. */
async function refusedOrders(word: string, count: number, padding = '') {
  target.rule = () => 400;
  await Promise.all(range(count).map(() => stage.publish(`${word} ${padding}`, {}, ORDERS)));
  const letters = await service.deadLetters(count, `q=${word}`);
  target.reset();
  return letters;
}

test('it gives its version, and tells wrong usage from a service that is away', async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const away = await stage.proxy(service.url);
  away.refuse();

  expect(await dlc(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect(await dlc(['status'], '', { DLC_URL: away.url })).toMatchObject({ code: 3 });
  expect(await dlc(['list'], '', { DLC_TOKEN: '' })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Set DLC_TOKEN'),
  });
  for (const args of [
    ['replay', '--yes'],
    ['discard', '--status', 'open', '--reason', 'why', '--yes'],
    ['discard', '--all', '--yes'],
    ['replay', '--queue', '', '--yes'],
    ['replay', '1', '2', '--body', '{}'],
    ['replay', '--all', '--patch', '[{"op":'],
    ['list', '--since', 'yesterday'],
  ])
    expect({ args, ...(await dlc(args)) }).toMatchObject({ args, code: 2, stdout: '' });
});

test.each<[string[], string]>([
  [['send', ORDERS], 'There is nothing in standard input'],
  [['replay', '1', '--body-file', '/dev/null'], 'There is nothing in /dev/null'],
  [['replay', '1', '--body', '{}', '--status', 'resolved'], 'cannot be used with'],
  [['replay', '1', '--body', '{}', '--queue', ORDERS], 'one id and no filter'],
  [['queues', 'delete', '', '--yes'], 'Expected a name, not ""'],
  [['queues', 'create', '..'], 'Expected a name, not ".."'],
  [['queues', 'delte', ORDERS], 'Unknown command "delte". Expected one of list, show'],
  [['exchanges', 'news'], 'Unknown command "news"'],
])('%j is wrong usage: %s', async (args, message) => {
  expect(await dlc(args)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test('it names the setting, id or file that is wrong', async () => {
  const cases: [string[], NodeJS.ProcessEnv, string][] = [
    [['list'], { DLC_TOKEN: 'stale' }, 'Check DLC_TOKEN'],
    [['list'], { DLC_URL: `${service.url}/api` }, 'answered 404. Is DLC_URL right?'],
    [['status'], { DLC_URL: `${service.url}/api/docs` }, 'answered 404. Is DLC_URL right?'],
    [['list'], { DLC_URL: service.url.replace('http', 'https') }, 'the TLS handshake failed'],
    [['list', '9001', '9002'], {}, 'Id 9001: There is no such dead letter'],
    [['export', '-o', 'dlc.yaml/x'], {}, 'Cannot write dlc.yaml/x: ENOTDIR: not a directory\n'],
  ];
  for (const [args, env, message] of cases)
    expect((await dlc(args, '', env)).stderr).toContain(message);
});

test('a hostile message is shown harmlessly, fits the terminal and keeps its bytes', async () => {
  const messageId = 'hostile\x1b[2J\nforged\u202e';
  const body = `\x1b]0;title\x07\x9b31m ${'漢字'.repeat(60)}`;
  await stage.publish(body, { messageId, headers: { 'x-\x1b[1m': '\r\x1b[A' } });
  const { id } = await service.deadLetterOf(messageId);

  for (const args of [['list'], ['causes'], ['show', id], ['replay', id, '--dry-run']]) {
    const { code, stdout } = await dlc(args);
    expect(code).toBe(0);
    expect(stdout).not.toMatch(CONTROLS);
    expect(stdout).not.toMatch(/^\s*forged/m);
  }
  const { stdout: narrow } = await dlc(['list', id], '', { COLUMNS: '60' });
  expect(Math.max(...narrow.split('\n').map(({ length }) => length))).toBeLessThanOrEqual(60);
  expect(await json('show', id)).toMatchObject({ messageId });
  expect((await dlc(['show', id, '--body'])).stdout).toBe(body);
});

describe('a bulk change', () => {
  test('changes nothing without a yes', async () => {
    await refusedOrders('unanswered', 3);
    const args = ['replay', '-q', 'unanswered'];

    const { code, stderr } = await dlc(args);
    expect(code).toBe(5);
    expect(stderr).toContain('Replay 3 dead letters to orders? [y/N]');
    expect(stderr).toContain('--yes');
    expect(await dlc(args, 'n\n')).toMatchObject({ code: 5, stdout: '' });
    await service.deadLetters(3, 'q=unanswered');
  });

  test('leaves out what arrives while it asks, and a discard can be undone', async () => {
    await refusedOrders('pinned', 2);
    const run = begin(['discard', '-q', 'pinned', '--reason', 'noise']);
    await run.says('Discard 2 dead letters?');
    await stage.publish('pinned late');
    await service.deadLetters(3, 'q=pinned');
    run.child.stdin.write('y\n');

    expect(await run.code).toBe(0);
    await service.deadLetters(1, 'q=pinned');
    const [entry] = (await json('audit')).items;
    expect(await json('restore', '--job', entry.subject, '-y')).toMatchObject({ succeeded: 2 });
  });

  test.each(['utf8', 'utf16le'] as const)('takes a patch saved as %s with a BOM', async (name) => {
    const patch = '\ufeff[\r\n{"op":"add","path":"/sale/price","value":9.50}\r\n]\r\n';
    writeFileSync(join(stage.dir, 'fix.json'), patch, name);
    await stage.publish(JSON.stringify({ sale: { itemName: name } }), { messageId: name });
    await service.deadLetterOf(name);

    const job = await json('replay', '--message-id', name, '--patch', 'fix.json', '--yes');

    expect(job).toMatchObject({ state: 'done', sent: 1, succeeded: 1 });
    expect(await stage.rows(1, name)).toMatchObject([{ price: '9.50' }]);
  });

  test('takes a patch from a pipe, which then cannot answer, and ids that end in CR', async () => {
    const ids = (await refusedOrders('piped', 2)).map(({ id }) => `${id}\r`);
    const patch = '[{"op":"add","path":"/a","value":1}]';

    const { code, stderr } = await dlc(['replay', ...ids, '--patch', '-'], patch);

    expect(code).toBe(5);
    expect(stderr).toMatch(/Replay 2 dead letters to orders, less 2 that the patch[^]*--yes/);
  });

  test('exits with 4 when its job pauses itself, or ends with failures', async () => {
    await refusedOrders('stubborn', 6);
    target.rule = () => 400;

    const paused = await dlc(['replay', '-q', 'stubborn', '--trial', '2', '--yes']);
    expect(paused).toMatchObject({ code: 4, stdout: expect.stringContaining('Paused itself') });

    const resume = /dlc (jobs resume \d+)/.exec(paused.stdout)![1]!.split(' ');
    expect(await dlc(resume)).toMatchObject({
      code: 4,
      stdout: expect.stringContaining('done: 6 sent, 0 succeeded, 6 failed'),
    });
  });

  test('is still followed after the service was away, and goes on after Ctrl-C', async () => {
    await refusedOrders('patient', 3);
    expect(await json('pause', ORDERS)).toEqual({ name: ORDERS, paused: true });
    await service.depthsBecome({ state: 'paused' }, ORDERS);
    const { id } = await json('replay', '-q', 'patient', '--yes', '--no-wait');
    const link = await stage.proxy(service.url);
    const watcher = begin(['jobs', 'watch', id], { DLC_URL: link.url });
    const leaver = begin(['jobs', 'watch', id]);

    await leaver.says('orders is paused');
    leaver.child.kill('SIGINT');
    expect(await leaver.code).toBe(130);
    expect(leaver.stderr).toContain(`Job ${id} goes on running`);

    await watcher.says('Ctrl-C');
    link.refuse();
    await watcher.says('Waiting for the service');
    link.open();
    await json('resume', ORDERS);
    expect(await watcher.code).toBe(0);
    expect(await json('jobs', id)).toMatchObject({ state: 'done', succeeded: 3 });
    expect((await json('jobs', 'list', '--limit', '1')).items).toMatchObject([{ id }]);
  });
});

test('a new body for one dead letter is followed to its outcome', async () => {
  await stage.publish('{}', { messageId: 'edited' });
  const { id } = await service.deadLetterOf('edited');

  expect(await json('replay', id, '--body', '{}', '--dry-run')).toMatchObject({ total: 1 });
  expect(await dlc(['replay', id, '--body', '[]'])).toMatchObject({ code: 4 });
  expect(await json('replay', id, '--body', sale('edited'))).toMatchObject({ status: 'resolved' });
  expect(await dlc(['replay', id])).toMatchObject({ code: 1 });
});

describe('an export', () => {
  let letters: any[];
  beforeAll(async () => (letters = await refusedOrders('bulky', 40, 'x'.repeat(500_000))));

  test('has the same lines by filter and by id', async () => {
    expect(await json('export', '-q', 'bulky', '-o', 'all.jsonl')).toMatchObject({ count: 40 });
    const { stdout } = await dlc(['export', letters[0].id]);

    expect(readFileSync(join(stage.dir, 'all.jsonl'), 'utf8').includes(stdout)).toBe(true);
    expect(JSON.parse(stdout).body).toHaveLength(500_006);
  });

  test('ends quietly when its reader has had enough', async () => {
    const run = begin(['export', '-q', 'bulky']);
    run.child.stdout.once('data', () => run.child.stdout.destroy());

    expect(await run.code).toBe(0);
    expect(run.stderr).toBe('');
  });

  test('fails when the stream is cut, and leaves no file', async () => {
    target.rule = (_, response) => void response.write('{}\n{', () => response.destroy());
    const env = { DLC_URL: new URL(target.url).origin };

    const { code, stderr } = await dlc(['export', '-o', 'cut.jsonl'], '', env);

    expect(code).toBe(1);
    expect(stderr).toContain('cut off');
    expect(readdirSync(stage.dir).filter((name) => name.startsWith('cut'))).toEqual([]);
  });

  test('leaves no file after Ctrl-C', async () => {
    target.rule = (_, response) => void response.write('{}\n');
    const files = () => readdirSync(stage.dir).filter((name) => name.startsWith('left'));
    const run = begin(['export', '-o', 'left.jsonl'], { DLC_URL: new URL(target.url).origin });
    await eventually(() => expect(files()).toHaveLength(1));

    run.child.kill('SIGINT');

    expect(await run.code).toBe(130);
    expect(files()).toEqual([]);
  });
});

test.each([`-it's $(echo run) "x"`, "two\nlines'; echo run"])(
  'the command that it offers for the held message %j can be pasted',
  async (messageId) => {
    target.rule = () => 503;
    await stage.publish('held', { messageId }, ORDERS);
    await eventually(async () =>
      expect((await service.get(`/api/queues/${ORDERS}/held`)).items).toMatchObject([
        { messageId },
      ]),
    );

    const offer = /dlc held give-up .*/.exec((await dlc(['held'])).stderr)![0];
    const script = `dlc() { "$NODE" "$MAIN" "$@"; }; ${offer}`;
    const env = envOf({ NODE: process.execPath, MAIN });
    await promisify(execFile)('bash', ['--norc', '-c', script], { env });

    await service.deadLetterOf(messageId);
  },
);

test('a search matches part of a word in a job only when it is asked to', async () => {
  await refusedOrders('fragmentary', 1);

  expect((await dlc(['list', '-q', 'fragment'])).stderr).toContain('add --partial');
  expect(await json('replay', '-q', 'fragment', '--dry-run')).toMatchObject({ total: 0 });
  expect(await json('replay', '-q', 'fragment', '--partial', '--dry-run')).toMatchObject({
    total: 1,
  });
});

describe('with managed queues', () => {
  it('keeps the settings that it is not given, and asks before it destroys messages', async () => {
    await json('queues', 'create', 'later', '--ttl', '2d', '--dead-letter-queue', ORDERS);
    expect(await dlc(['queues', 'create', 'later'])).toMatchObject({ code: 1 });
    expect(
      await json('queues', 'update', 'later', '--delay', '1h', '--no-dead-letter-queue'),
    ).toMatchObject({ ttl: 172_800_000, delay: 3_600_000, deadLetterQueue: null });

    await json('exchanges', 'create', 'news', ORDERS);
    await json('exchanges', 'bind', 'news', 'later');
    expect(await json('exchanges', 'unbind', 'news', ORDERS)).toMatchObject({ queues: ['later'] });
    await json('send', 'news', '--exchange', 'hello');
    await service.send('later', 'one', 'two');
    await service.depthsBecome({ delayed: 3 }, 'later');
    await json('queues', 'cancel', 'later', (await json('queues', 'delayed', 'later')).items[0].id);
    await json('exchanges', 'delete', 'news');

    await eventually(async () =>
      expect(await dlc(['queues', 'purge', 'later'], 'n\n')).toMatchObject({
        code: 5,
        stderr: expect.stringContaining('destroy 2 messages'),
      }),
    );
    expect(await dlc(['queues', 'delete', 'later'], 'y\n')).toMatchObject({
      code: 0,
      stdout: 'Deleted later: 2 messages destroyed\n',
    });
  });

  it('receives and settles, and shows a group that waits', async () => {
    await service.put('queues/ledger', { fifo: true, maxDeliveries: 1 });
    await json('send', 'ledger', 'first', '--group', 'a', '--header', 'sum=1+1=2');
    await service.send('ledger', 'other');
    await service.depthsBecome({ ready: 2, unacked: 0 }, 'ledger');
    const [first] = (await json('receive', 'ledger', '--wait', '20s')).messages;
    expect(first).toMatchObject({ body: 'first', groupId: 'a', headers: { sum: '1+1=2' } });

    expect(await json('extend', 'ledger', first.lock, '--ack-timeout', '1h')).toEqual({
      settled: 1,
    });
    await json('nack', 'ledger', `${first.lock}\r`);
    const [other] = await service.receive('ledger');
    expect(await dlc(['ack', 'ledger', first.lock, other.lock])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('1 of 2 locks are stale'),
    });

    await service.depthsBecome({ waitingGroups: 1, deadLetters: 1 }, 'ledger');
    await prints(['status'], /DEAD LETTERS +WAITING GROUPS\n/);
    await prints(['queues', 'groups', 'ledger'], /^a +0 .*nacked it$/m);
    await prints(['queues', 'stats', 'ledger'], /^All of 1h +2 +2 +1 /m);
  });
});

test('status says what is down while the service is unhealthy', async () => {
  database.refuse();

  await eventually(async () => {
    const { code, stdout } = await dlc(['status']);

    expect(code).toBe(1);
    expect(stdout).toMatch(/^RabbitMQ +up\nPostgreSQL +DOWN: \S/m);
    expect(stdout).toMatch(new RegExp(`^${SALES} +consuming +0 +0 +\\? +\\?`, 'm'));
  });
});

test("TypeORM's CLI makes a new migration with no database", async () => {
  const args = ['run', 'typeorm', '--', 'migration:create', join(stage.dir, 'add-thing')];

  await promisify(execFile)('npm', args, { cwd: ROOT, env: { ...process.env, DATABASE_URL: '' } });

  expect(readdirSync(stage.dir)).toContainEqual(expect.stringMatching(/^\d+-add-thing\.ts$/));
});
