import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { choosePort } from '../../src/service/local-servers/ports';
import { eventually } from '../support/eventually';
import { ROOT } from '../support/service';
import { Shell } from '../support/shell';
import { Stage } from '../support/stage';

/** An `sh` block, and the `text` block after it that shows its output. */
const STEP = /^```sh\n([^`]*)^```\n(?:\n```text\n([^`]*)^```)?/gm;
/** These change nothing, so they can be repeated until the service has caught up. */
const ONLY_LOOKS = /^(?:(?:call GET|sql 'SELECT) .*\n)+$/;

let stage: Stage;
let shell: Shell;
let ports: Record<string, number>;

beforeEach(async () => {
  stage = await Stage.create();
  ports = { 8081: await choosePort(), 8082: await choosePort() };
  shell = new Shell(stage.dir, {
    PORT: onFreePorts('8081'),
    DLC_URL: onFreePorts('http://127.0.0.1:8081'),
  });
  const example = join(stage.dir, 'examples/data-service');
  for (const file of readdirSync(example).map((name) => join(example, name))) {
    writeFileSync(file, onFreePorts(readFileSync(file, 'utf8')));
  }
});

afterEach(() => stage.close());

function onFreePorts(text: string) {
  return text.replace(/\b808[12]\b/g, (port) => String(ports[port]));
}

function stepsOf(page: string) {
  const text = onFreePorts(readFileSync(join(ROOT, page), 'utf8'));
  const steps = [...text.matchAll(STEP)].map(([, commands, shown]) => ({
    commands: commands!,
    shown,
  }));
  expect(steps).toHaveLength(text.split('```sh').length - 1);
  return steps;
}

function expectAsShown(printed: string, shown: string) {
  const pattern = shown.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll('…', '.+');
  if (!new RegExp(`^${pattern}$`).test(printed)) expect(printed).toBe(shown);
}

/** Leaves a command running, as in a terminal of its own, once it has printed the line. */
async function leaveRunning(commands: string, line: string) {
  const env = { ...shell.env, ...stage.env };
  const child = spawn('sh', ['-ec', commands], { cwd: shell.dir, env, detached: true });
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  stage.onClose(async () => {
    if (child.exitCode === null) process.kill(-child.pid!, 'SIGKILL');
    await closed;
  });
  await eventually(() => expect(output).toContain(line));

  // A slow start listens before it has reached its servers, and a reader is slower still.
  const url = /dead-letter-channel is listening on (\S+)/.exec(output)?.[1];
  if (url) await eventually(async () => expect((await fetch(`${url}/health`)).status).toBe(200));
}

test("the README's first sale is stored", async () => {
  const [twoCommands, firstSale] = stepsOf('README.md');

  await leaveRunning(twoCommands!.commands.split('\n')[0]!, 'is listening on');
  expectAsShown(await shell.run(firstSale!.commands), firstSale!.shown!);

  expect(await stage.rows(1)).toEqual([{ itemname: 'Printer', price: '110.10' }]);
});

test('every command of the walkthrough prints what the page shows', async () => {
  let definitions = '';
  for (const { commands, shown } of stepsOf('docs/getting-started/walkthrough.md')) {
    if (shown === undefined) {
      definitions += commands.replace('postgres://…', stage.databaseUrl);
    } else if (shown.includes('is listening on')) {
      await leaveRunning(commands, shown);
    } else {
      const check = async () => expectAsShown(await shell.run(definitions + commands), shown);
      await (ONLY_LOOKS.test(commands) ? eventually(check) : check());
    }
  }

  await stage.rows(3);
}, 240_000);
