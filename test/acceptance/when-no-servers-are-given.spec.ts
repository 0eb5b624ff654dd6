import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from 'pg';
import { eventually } from '../support/eventually';
import { scratchFolder } from '../support/scratch';
import { Service } from '../support/service';
import { Shell } from '../support/shell';

const PID_FILES = ['rabbitmq/data/dlc@localhost.pid', 'postgresql/data/postmaster.pid'];
const FIRST_SALE = [{ itemname: 'Printer', price: '110.10' }];
/** Longer than a private server is given, so that a slow start fails with that server's log. */
const START_TIMEOUT = 150_000;

jest.setTimeout(3 * START_TIMEOUT);

let dir: string;
let service: Service | undefined;

beforeEach(() => {
  dir = scratchFolder();
});

afterEach(async () => {
  await service?.stop();
  rmSync(dir, { recursive: true, force: true });
});

async function serve() {
  // Where the programs are found is this machine's business; the two URLs stay unset.
  const places = Object.entries(process.env).filter(([name]) =>
    /^(DLC_(CACHE_DIR|\w+_HOME)|XDG_CACHE_HOME)$/.test(name),
  );
  const started = (service = new Service(dir, Object.fromEntries(places)));
  await started.listening(START_TIMEOUT);
  await started.healthBecomes(200);
  return started;
}

function printed(pattern: RegExp) {
  expect(service!.output).toMatch(pattern);
  return pattern.exec(service!.output)!.slice(1);
}

async function storedSales() {
  const [url] = printed(/PostgreSQL +(postgres:\S+@127\.0\.0\.1:\S+)/);
  const client = new Client(url);
  await client.connect();
  return (await client.query('SELECT itemName, price FROM sales').finally(() => client.end())).rows;
}

async function expectSigtermToStopServers(running: Service) {
  const pids = PID_FILES.map((file) => parseInt(readFileSync(join(dir, '.dlc', file), 'utf8')));
  for (const pid of pids) process.kill(pid, 0);

  expect(await running.stop('SIGTERM')).toBe(0);

  for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow('ESRCH');
}

test('private servers start, work as printed, keep a sale and stop with the service', async () => {
  const first = await serve();
  printed(/RabbitMQ +amqp:\S+@127\.0\.0\.1:\d+/);

  const [url, user, password] = printed(/Management +(\S+) +\(user (\S+), password (\S+)\)/);
  const login = await fetch(`${url}/api/whoami`, {
    headers: { authorization: `Basic ${btoa(`${user}:${password}`)}` },
  });
  expect(await login.json()).toMatchObject({ name: user });

  const [send] = printed(/^ +(.*dlc send .*)$/m);
  expect(await new Shell(dir).run(send!)).toMatch(/^Sent \S+ to sales-event-queue\n$/);
  await eventually(async () => expect(await storedSales()).toEqual(FIRST_SALE));
  await expectSigtermToStopServers(first);

  const second = await serve();
  await second.drained();
  expect(await storedSales()).toEqual(FIRST_SALE);
  await expectSigtermToStopServers(second);
});
