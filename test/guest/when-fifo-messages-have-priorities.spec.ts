import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

const ids = range(12).map((index) => `m${index}`);
const priorityOf = (index: number) => (index < 6 ? 1 : 9);

let stage: Stage;
let service: Service;

beforeAll(async () => {
  stage = await Stage.create();
  service = await stage.start({ sales: false });
});
afterAll(() => stage.close());

/** A consumer of the test's takes over and accepts nothing, so that a backlog builds in the broker. */
async function backlogIn(queue: string, settings: object, fill: () => Promise<unknown>) {
  await service.put(`queues/${queue}`, { fifo: true, ...settings });
  await stage.consumersBecome(queue, 1);
  const channel = await stage.channel();
  await channel.prefetch(1);
  await channel.consume(queue, () => undefined);
  await service.stop();
  service = await stage.start({ sales: false });
  await stage.publish('plug', { messageId: 'plug' }, queue);
  await fill();
  await stage.readyBecomes(queue, ids.length);
  await channel.close();
}

async function receiveInTurn(queue: string, verb: 'ack' | 'nack') {
  const order: string[] = [];
  while (order.length <= ids.length) {
    const messages = await service.receiveAll(queue, 1);
    await service.settle(messages[0].id === 'plug' ? 'ack' : verb, queue, messages);
    order.push(messages[0].id);
  }
  return order.filter((id) => id !== 'plug');
}

/** Each dies before the next is published, so their order is known. */
async function dieInTurn(queue: string, died: (index: number) => Promise<unknown>) {
  for (const [index, messageId] of ids.entries()) {
    await stage.publish(messageId, { messageId, priority: priorityOf(index) }, queue);
    await service.settle('nack', queue, await service.receive(queue));
    await died(index);
  }
}

it('keeps the order of moves, and their priorities on record', async () => {
  await backlogIn('moved', { maxDeliveries: 1, onDeadLetter: 'move-on' }, async () => {
    await service.put('queues/first', { maxDeliveries: 1, deadLetterQueue: 'moved' });
    await dieInTurn('first', (index) => stage.readyBecomes('moved', index + 1));
  });
  expect(await receiveInTurn('moved', 'nack')).toEqual(ids);
  expect((await service.deadLetterOf('m11')).properties.priority).toBe(9);
  expect(await service.depths('moved')).not.toHaveProperty('withPriority');
});

it('keeps the order of replays', async () => {
  await backlogIn('replayed', {}, async () => {
    await service.put('queues/failed', { maxDeliveries: 1 });
    await dieInTurn('failed', (index) => service.deadLetters(index + 1, 'queue=failed'));
    for (const { id } of (await service.deadLetters(ids.length, 'queue=failed')).reverse())
      await service.post(`/api/dead-letters/${id}/replay`, { destination: 'replayed' });
  });
  expect(await receiveInTurn('replayed', 'ack')).toEqual(ids);
});

it('counts in health what AMQP publishers send with a priority', async () => {
  await service.put('queues/direct', { fifo: true });
  for (const priority of [undefined, 1, 9]) await stage.publish('x', { priority }, 'direct');
  await eventually(async () =>
    expect(await service.depths('direct')).toMatchObject({ ready: 3, withPriority: 2 }),
  );
});
