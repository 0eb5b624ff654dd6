import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';

// A queue for each test, so that no hold carries over.
const QUEUES = ['flaky-502', 'flaky-503', 'first', 'lone'];

let stage: Stage;
let service: Service;
let target: DataService;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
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

it.each([502, 503])('delivers all when half of the requests draw %i at random', async (status) => {
  target.rule = () => (Math.random() < 0.5 ? status : 200);
  const ids = await stage.publishSales(150, 'sale', `flaky-${status}`);

  await eventually(() => expect(target.delivered).toEqual([...ids].sort()));
  await service.drained(`flaky-${status}`);
  expect(target.delivered).toHaveLength(ids.length);
  expect(new Set(target.requests.map(({ headers }) => headers['x-dlc-attempt']))).toEqual(
    new Set(['1']),
  );
  await service.deadLetters(0, `queue=flaky-${status}`);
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
