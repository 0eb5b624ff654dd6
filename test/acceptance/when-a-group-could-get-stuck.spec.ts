import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

const ids = (messages: any[]) => messages.map(({ id }) => id);

let stage: Stage;
let service: Service;
let target: DataService;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  service = await stage.start({
    sales: false,
    queues: { ledger: target.queue({}, { fifo: true }), elsewhere: target.queue() },
  });
});
afterAll(() => stage.close());

/** Makes a queue whose one group waits behind a dead letter, and gives that one's id. */
async function blocked(queue: string) {
  await service.put(`queues/${queue}`, { fifo: true, maxDeliveries: 1 });
  await service.send(queue, `${queue}-1`, `${queue}-2`);
  await service.settle('nack', queue, await service.receive(queue));
  return (await service.deadLetterOf(`${queue}-1`)).id;
}

it('goes on to a message that is being rewritten at the ack, as key rotation does', async () => {
  await service.put('queues/rewritten', { fifo: true });
  await service.send('rewritten', 'first', 'second');
  const first = await service.receive('rewritten');
  await service.depthsBecome({ locked: 1, ready: 1 }, 'rewritten');
  await eventually(async () => expect(await stage.sql('SELECT FROM dlc.parked')).toHaveLength(2));

  await stage.interrupt(
    "UPDATE dlc.parked SET body = body WHERE state = 'waiting'",
    () => service.settle('ack', 'rewritten', first),
    () => Promise.resolve(),
  );
  expect(ids(await service.receive('rewritten'))).toEqual(['second']);
});

it('goes on when a replay fails after its dead letter was discarded', async () => {
  const id = await blocked('discarded');
  await service.post(`/api/dead-letters/${id}/replay`);
  const replay = await service.receive('discarded');
  await service.job({ action: 'discard', reason: 'late', filter: { status: 'replayed' } });
  await service.deadLetterOf('discarded-1', 'discarded');
  await service.settle('nack', 'discarded', replay);

  expect(ids(await service.receive('discarded'))).toEqual(['discarded-2']);
});

it('goes on when its dead letter is replayed to another queue and fails there', async () => {
  target.rule = () => 400;
  const id = await blocked('left');
  await service.post(`/api/dead-letters/${id}/replay`, { destination: 'elsewhere' });

  expect(ids(await service.receive('left'))).toEqual(['left-2']);
});

it('is replayed from its head, though that one failed last', async () => {
  const behind = range(20).map((index) => `behind-${index}`);
  target.rule = () => 503;
  await service.send('ledger', 'head', ...behind.map((id) => ({ id, body: id, ttl: 1 })));
  await service.deadLetters(20, 'queue=ledger');
  target.rule = () => 400;
  await service.deadLetters(21, 'queue=ledger');
  target.reset();

  await service.jobBecomes(await service.job({ filter: { queue: 'ledger' } }), {
    state: 'done',
    succeeded: 21,
  });
  expect(target.requests.map(({ key }) => key)).toEqual(['head', ...behind]);
});
