import { choosePort } from '../../src/service/local-servers/ports';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { sale, Stage } from '../support/stage';

// A queue for each test, so that no hold or evidence carries over.
const QUEUES = [
  'gateway',
  'refused',
  'redirect',
  'limited',
  'flaky-502',
  'flaky-503',
  'first',
  'many',
  'lone',
  'renewed',
];

let stage: Stage;
let service: Service;
let target: DataService;

beforeAll(async () => {
  stage = await Stage.create();
  // Not a port that the system could give to another while the target is closed.
  target = await stage.dataService(await choosePort());
  const quickRetry = { retry: { initialInterval: 50 } };
  service = await stage.start({
    sales: false,
    renewHoldAfter: '2s',
    queues: {
      ...Object.fromEntries(QUEUES.map((queue) => [queue, target.queue()])),
      many: target.queue({ concurrency: 8 }, quickRetry),
      slow: target.queue({ timeout: 150 }, quickRetry),
    },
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

it.each([502, 503])('delivers all when half of the requests draw %i at random', async (status) => {
  target.rule = () => (Math.random() < 0.5 ? status : 200);
  const ids = await stage.publishSales(150, 'sale', `flaky-${status}`);
  await expectAllDeliveredOnce(`flaky-${status}`, ids);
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

describe('for some messages only', () => {
  it.each([
    ['the first always draws a 502', 'first', 1, 502],
    ['the first always times out', 'slow', 1, undefined],
    ['more than a prefetch always draw a 502', 'many', 150, 502],
  ])(
    'delivers the rest and gives up on those, when %s',
    async (_, queue, count, status) => {
      target.rule = ({ key }) => (key.startsWith('poison') ? status : 200);
      const poison = await stage.publishSales(count, 'poison', queue);
      await service.depthsBecome({ state: 'holding' }, queue);

      // A good message whose 200 comes too late for the time-out is rightly sent again.
      const delivered = () => (status ? target.delivered : [...new Set(target.delivered)]);
      const good = await stage.publishSales(3, 'behind', queue);
      await eventually(() => expect(delivered()).toEqual(good));
      // Guilt shows only beside others' successes, so life goes on.
      await eventually(async () => {
        good.push(...(await stage.publishSales(3, `good-${good.length}`, queue)));
        expect((await service.get(`/api/dead-letters?queue=${queue}`)).total).toBe(count);
      }, 120_000);

      await eventually(() => expect(delivered().length).toBeGreaterThanOrEqual(good.length));
      await service.drained(queue);
      const deadLetters = await service.deadLetters(count, `queue=${queue}`);
      expect(deadLetters.map(({ messageId }) => messageId).sort()).toEqual(poison.sort());
      expect(delivered()).toEqual(good.sort());
    },
    240_000,
  );

  it('keeps holding a lone one, until an operator gives up on it', async () => {
    target.rule = () => 502;
    await stage.publish('{}', { messageId: 'lone' }, 'lone');
    await eventually(() => expect(target.requests.length).toBeGreaterThan(5));

    await eventually(async () => {
      expect((await service.get('/api/queues/lone/held')).items).toMatchObject([
        { messageId: 'lone', error: 'HTTP 502' },
      ]);
      expect(
        (await service.post('/api/queues/lone/held/dead-letter', { messageId: 'lone' })).status,
      ).toBe(202);
    });
    expect((await service.deadLetterOf('lone')).cause).toMatch(/^operator-/);
    await service.drained('lone');
  });
});
