import { join } from 'node:path';
import { eventually } from '../support/eventually';
import type { DataService } from '../support/data-service';
import { ROOT, type Service } from '../support/service';
import { Stage } from '../support/stage';

const HOUR = 3_600_000;
const ids = (messages: any[]) => messages.map(({ id }) => id);

let stage: Stage;
let target: DataService;
const services = {} as Record<'ahead' | 'behind', Service>;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  const queues = {
    posted: target.queue({}, { ttl: '10m' }),
    ledger: target.queue({}, { ttl: '10m', fifo: true }),
  };
  const NODE_OPTIONS = `--require ${join(ROOT, 'test/fixtures/shifted-clock.cjs')}`;
  const start = (shift: number) =>
    stage.start({ sales: false, queues }, { NODE_OPTIONS, CLOCK_SHIFT: String(shift) });
  services.ahead = await start(HOUR);
  services.behind = await start(-HOUR);
});
afterAll(() => stage.close());

describe.each([
  ['ahead', 'behind'],
  ['behind', 'ahead'],
] as const)('sent through an instance an hour %s, and read on one an hour %s', (from, to) => {
  it.each([false, true])('keeps delays, deadlines and locks (fifo: %s)', async (fifo) => {
    const [sender, reader] = [services[from], services[to]];
    const queue = `${from}-${fifo}`;
    await sender.put(`queues/${queue}`, { fifo, ttl: '10m' });

    const sentAt = Date.now();
    await sender.send(queue, { id: 'soon', body: 'soon', delay: 700 });
    expect(ids(await reader.receive(queue, { ackTimeout: 200 }))).toEqual(['soon']);
    expect(Date.now() - sentAt).toBeGreaterThan(650);
    const again = await sender.receive(queue);
    expect(again).toMatchObject([{ id: 'soon', deliveries: 2 }]);
    expect(await reader.settle('ack', queue, again)).toBe(200);

    await sender.send(queue, { id: `${queue}-brief`, body: 'brief', ttl: 200 });
    const letter = await reader.deadLetterOf(`${queue}-brief`);
    expect(letter.error).toMatch(/expired|time to live/);
    expect(Math.abs(Date.parse(letter.lastFailedAt) - Date.now())).toBeLessThan(HOUR / 6);
    await reader.deadLetters(1, `queue=${queue}&since=10m`);
  });

  it.each(['posted', 'ledger'])('reaches the target of %s before its deadline', async (queue) => {
    const id = `${queue}-${from}`;
    await services[from].send(queue, id, { id: `${id}-later`, body: 'later', delay: 200 });
    await eventually(() =>
      expect(target.delivered).toEqual(expect.arrayContaining([id, `${id}-later`])),
    );
  });

  it('frees a group whose dead letter is discarded', async () => {
    const queue = `waits-${from}`;
    await services[from].put(`queues/${queue}`, { fifo: true, maxDeliveries: 1 });
    await services[from].send(queue, `${queue}-1`, `${queue}-2`);
    await services[from].settle('nack', queue, await services[to].receive(queue));
    await services[to].deadLetterOf(`${queue}-1`);
    await services[to].job({ action: 'discard', reason: 'test', filter: { queue } });
    expect(ids(await services[to].receive(queue))).toEqual([`${queue}-2`]);
  });
});
