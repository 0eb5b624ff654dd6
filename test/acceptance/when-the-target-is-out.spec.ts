import { choosePort } from '../../src/service/local-servers/ports';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { sale, Stage } from '../support/stage';

// A queue for each test, so that no hold carries over.
const QUEUES = ['gateway', 'refused', 'redirect', 'limited', 'renewed'];

let stage: Stage;
let service: Service;
let target: DataService;

beforeAll(async () => {
  stage = await Stage.create();
  // Not a port that the system could give to another while the target is closed.
  target = await stage.dataService(await choosePort());
  service = await stage.start({
    sales: false,
    renewHoldAfter: '2s',
    queues: Object.fromEntries(QUEUES.map((queue) => [queue, target.queue()])),
  });
});
afterAll(() => stage.close());
beforeEach(() => target.reset());

async function expectAllDeliveredOnce(queue: string, ids: string[]) {
  await eventually(() => expect(target.delivered.length).toBeGreaterThanOrEqual(ids.length));
  await service.drained(queue);
  expect(target.delivered).toEqual([...ids].sort());
  expect(new Set(target.requests.map(({ headers }) => headers['x-dlc-attempt']))).toEqual(
    new Set(['1']),
  );
  await service.deadLetters(0, `queue=${queue}`);
}

it('leaves messages unacked on 502, stays healthy, and resumes by itself', async () => {
  target.rule = () => 502;
  const ids = await stage.publishSales(10, 'sale', 'gateway');

  await service.depthsBecome(
    { state: 'holding', reason: 'HTTP 502', ready: 0, unacked: 10, retrying: 0 },
    'gateway',
  );
  await eventually(() => expect(target.requests.length).toBeGreaterThan(15));
  await service.healthBecomes(200);
  target.rule = () => 200;
  await expectAllDeliveredOnce('gateway', ids);
});

it('holds while nothing listens', async () => {
  await target.close();
  const ids = await stage.publishSales(10, 'sale', 'refused');

  await service.depthsBecome(
    { state: 'holding', reason: expect.stringContaining('ECONNREFUSED') },
    'refused',
  );
  await target.listen();
  await expectAllDeliveredOnce('refused', ids);
});

it('never follows a redirect to a login page that answers 200', async () => {
  target.rule = ({ path }, response) =>
    path === '/login' ? 200 : void response.writeHead(302, { location: '/login' }).end();
  const ids = await stage.publishSales(1, 'sale', 'redirect');

  await service.depthsBecome({ state: 'holding', reason: 'HTTP 302', unacked: 1 }, 'redirect');
  expect(target.requests.filter(({ path }) => path === '/login')).toEqual([]);
  target.rule = () => 200;
  await expectAllDeliveredOnce('redirect', ids);
});

it('sends no request before the time that Retry-After names', async () => {
  target.rule = (_, response) => void response.writeHead(429, { 'retry-after': '3' }).end();
  const first = await stage.publishSales(1, 'first', 'limited');
  await service.depthsBecome({ state: 'holding' }, 'limited');
  const later = await stage.publishSales(5, 'later', 'limited');
  target.rule = () => 200;

  await expectAllDeliveredOnce('limited', [...first, ...later]);
  expect(target.requests[1]!.at - target.requests[0]!.at).toBeGreaterThanOrEqual(3000);
});

it('keeps the id given on receipt when the hold is renewed', async () => {
  target.rule = () => 502;
  await stage.publish(sale('anonymous'), {}, 'renewed');
  await eventually(() =>
    expect(target.requests.at(-1)!.at - target.requests[0]!.at).toBeGreaterThan(3000),
  );

  target.rule = () => 200;
  await expectAllDeliveredOnce('renewed', [target.requests[0]!.key]);
  expect(new Set(target.requests.map(({ key }) => key)).size).toBe(1);
});
