import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

const inGroup = (id: string, more: object = {}) => ({
  id,
  body: id,
  groupId: id.split('-')[0],
  ...more,
});
const ids = (messages: any[]) => messages.map(({ id }) => id);

let stage: Stage;
let service: Service;
let target: DataService;
let config: object;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  const fifo = (settings: object) => target.queue({}, { fifo: true, ...settings });
  config = {
    sales: false,
    queues: { ledger: fifo({ retry: { maxAttempts: 50, initialInterval: 10 } }), strict: fifo({}) },
  };
  service = await stage.start(config);
});
afterAll(() => stage.close());
beforeEach(() => target.reset());

describe('read over REST', () => {
  it('hands out one message of each group at a time, and drops a repeated id', async () => {
    await service.put('queues/rest', { fifo: true });
    await service.send('rest', inGroup('a-1'), inGroup('a-2'), inGroup('a-1'), 'none-1', 'none-2');
    await stage.publish('b-1', { messageId: 'b-1', headers: { 'x-group-id': 'b' } }, 'rest');
    await eventually(async () =>
      expect(await stage.sql("SELECT FROM dlc.parked WHERE queue = 'rest'")).toHaveLength(5),
    );

    const [a, ...others] = await service.receive('rest');
    expect(ids([a, ...others])).toEqual(['a-1', 'none-1', 'b-1']);
    expect(await service.receive('rest', { wait: 0 })).toEqual([]);
    await service.settle('nack', 'rest', [a]);
    await service.settle('ack', 'rest', others);

    const second = await service.receive('rest');
    expect(second).toMatchObject([{ id: 'a-1', groupId: 'a', deliveries: 2 }, { id: 'none-2' }]);
    await service.settle('ack', 'rest', second);
    await service.send('rest', inGroup('a-1'), inGroup('a-3'));
    for (const id of ['a-2', 'a-3']) {
      const next = await service.receive('rest');
      expect(ids(next)).toEqual([id]);
      await service.settle('ack', 'rest', next);
    }
  });

  it('serves every long poll in line, and ends a short one behind them', async () => {
    await service.put('queues/line', { fifo: true });
    const names = range(30).map((index) => `g${index}-1`);
    const polls = names.map(() => service.receiveAll('line', 1, { max: 1 }));
    expect(await service.receive('line', { wait: 300 })).toEqual([]);

    await service.send('line', ...names.map((id) => inGroup(id)));
    expect(ids((await Promise.all(polls)).flat()).sort()).toEqual(names.sort());
  });

  it('keeps a delayed or expired message in its place, until that is cancelled or discarded', async () => {
    await service.put('queues/placed', { fifo: true });
    await service.send(
      'placed',
      inGroup('a-1', { delay: '1h' }),
      inGroup('a-2', { ttl: 1 }),
      inGroup('a-3'),
    );
    const { id, cause } = await service.deadLetterOf('a-2');
    expect(cause).toMatch(/^expired-/);

    const [delayed] = (await service.get('/api/queues/placed/delayed')).items;
    await service.call('DELETE', `/api/queues/placed/delayed/${delayed.id}`);
    expect(await service.receive('placed', { wait: 0 })).toEqual([]);
    await service.job({ action: 'discard', filter: { ids: [id] }, reason: 'too late' });
    expect(ids(await service.receive('placed'))).toEqual(['a-3']);
  });

  it('takes messages that move in from other queues, though their ids are the same', async () => {
    await service.put('queues/inbox', { fifo: true });
    for (const queue of ['left', 'right']) {
      await service.put(`queues/${queue}`, { ttl: 1, deadLetterQueue: 'inbox' });
      await service.send(queue, { id: '1', body: queue, groupId: queue });
    }
    await eventually(async () =>
      expect(await stage.sql("SELECT FROM dlc.parked WHERE queue = 'inbox'")).toHaveLength(2),
    );
  });

  it('takes a redelivered message that reuses the id of an old one', async () => {
    await service.put('queues/reused', { fifo: true });
    await service.send('reused', { id: '1', body: 'old' });
    await service.settle('ack', 'reused', await service.receive('reused'));
    await stage.sql("UPDATE dlc.receipts SET written_at = now() - interval '2 days'");
    await service.stop();
    await stage.publish('new', { messageId: '1' }, 'reused');
    const channel = await stage.channel();
    await new Promise((resolve) => void channel.consume('reused', resolve));
    await channel.close();

    service = await stage.start(config);
    expect(await service.receive('reused')).toMatchObject([{ body: 'new' }]);
  });

  it('lets a group move on past a dead letter, if it is set to', async () => {
    await service.put('queues/lenient', { fifo: true, onDeadLetter: 'move-on', maxDeliveries: 1 });
    await service.send('lenient', inGroup('m-1'), inGroup('m-2'));
    await service.settle('nack', 'lenient', await service.receive('lenient'));

    expect(ids(await service.receive('lenient'))).toEqual(['m-2']);
    await service.deadLetterOf('m-1');
  });

  it('keeps the order of more large messages than fit in memory', async () => {
    await service.put('queues/heavy', { fifo: true });
    const names = range(7).map((index) => `heavy-${index}`);
    await stage.sql(`
      CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.3); RETURN NEW; END $$;
      CREATE TRIGGER dawdle BEFORE INSERT ON dlc.parked FOR EACH ROW WHEN (NEW.queue = 'heavy') EXECUTE FUNCTION dawdle()`);
    await Promise.all(
      names.map((messageId) => stage.publish(Buffer.alloc(9_000_000), { messageId }, 'heavy')),
    );

    await eventually(async () => {
      const rows = await stage.sql(
        "SELECT envelope::json->>'id' AS id FROM dlc.parked WHERE queue = 'heavy' ORDER BY parked.id",
      );
      expect(ids(rows)).toEqual(names);
    });
  });
});

describe('with a target', () => {
  it('makes a group wait behind its dead letter, says so, and replays it in place', async () => {
    target.rule = ({ body }) => (body.toString() === 'x-1' ? 400 : 200);
    await service.send('strict', ...['x-1', 'x-2', 'y-1', 'x-3', 'y-2'].map((id) => inGroup(id)));
    const { id } = await service.deadLetterOf('x-1');
    await eventually(async () => {
      expect((await service.get('/api/queues/strict/groups')).items).toMatchObject([
        { groupId: 'x', deadLetterId: id, error: 'HTTP 400', waiting: 2 },
      ]);
      expect(target.delivered).toEqual(['y-1', 'y-2']);
    });
    await service.depthsBecome({ waitingGroups: 1, groupsWaitSince: expect.any(String) }, 'strict');

    await service.post(`/api/dead-letters/${id}/replay`);
    await eventually(async () =>
      expect(await service.get(`/api/dead-letters/${id}`)).toMatchObject({
        status: 'open',
        replays: 1,
      }),
    );
    await service.post(`/api/dead-letters/${id}/replay`, { body: 'mended' });
    await service.deadLetterOf('x-1', 'resolved');
    await eventually(() => expect(target.delivered).toContain('x-3'));
    await service.drained('strict');
    expect(target.requests.map(({ key }) => key).filter((key) => key.startsWith('x'))).toEqual([
      'x-1',
      'x-1',
      'x-1',
      'x-2',
      'x-3',
    ]);
  });

  it('keeps each group in order across retries, holds, a database outage and a killed instance', async () => {
    const database = await stage.proxy(stage.databaseUrl);
    await service.stop();
    const start = () => stage.start(config, { DATABASE_URL: database.url });
    const [doomed, survivor] = await Promise.all([start(), start()]);
    target.rule = () => [500, 502, 200, 200, 200, 200, 200, 200][Math.floor(Math.random() * 8)];
    const publish = (from: number) =>
      Promise.all(
        range(300).map((index) =>
          stage.publish(
            '{}',
            { messageId: `${index % 20}:${from + index}`, headers: { 'x-group-id': index % 20 } },
            'ledger',
          ),
        ),
      );

    await publish(0);
    await eventually(() => expect(target.delivered.length).toBeGreaterThan(50));
    database.refuse();
    await publish(300);
    await doomed.stop('SIGKILL');
    await survivor.depthsBecome({ state: 'holding' }, 'ledger');
    database.open();
    await publish(600);

    await eventually(() => expect(new Set(target.delivered).size).toBe(900), 120_000);
    const latest = new Map<number, number>();
    for (const { key } of target.requests) {
      const [group, number] = key.split(':').map(Number) as [number, number];
      // The same message again, or the next of its group.
      expect([0, 20]).toContain(number - (latest.get(group) ?? group));
      latest.set(group, number);
    }
    await survivor.deadLetters(0, 'queue=ledger');
  }, 180_000);
});
