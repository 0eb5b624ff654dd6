import { eventually } from '../support/eventually';
import { Stage } from '../support/stage';

let stage: Stage;
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

it('refuses a stream by name, as a target and to collect from', async () => {
  const [channel, target] = [await stage.channel(), await stage.dataService()];
  for (const name of ['events', 'failures'])
    await channel.assertQueue(name, { arguments: { 'x-queue-type': 'stream' } });
  const service = await stage
    .launch({ sales: false, queues: { events: target.queue() }, collect: [{ queue: 'failures' }] })
    .listening();

  const refused = (name: string) => ({
    [name]: { state: 'disconnected', reason: expect.stringContaining(`"${name}" is a stream`) },
  });
  await service.healthBecomes(503, {
    queues: { depths: refused('events'), collectors: refused('failures') },
  });
});

it.each(['classic', 'quorum'])(
  'collects from a %s queue on two instances, but not beside its own consumer',
  async (type) => {
    const channel = await stage.channel();
    for (const name of ['work', 'shared'])
      await channel.assertQueue(name, { arguments: { 'x-queue-type': type } });
    const consume = (queue: string) => channel.consume(queue, () => undefined, { noAck: true });
    const { consumerTag } = await consume('work');
    await consume('shared');
    const config = {
      sales: false,
      collect: [{ queue: 'work' }, { queue: 'shared', shared: true }],
    };
    const services = [await stage.start(config), await stage.start(config)];
    const becomes = (work: object) =>
      Promise.all(
        services.map((service) =>
          service.healthBecomes(200, {
            queues: { collectors: { work, shared: { state: 'consuming' } } },
          }),
        ),
      );
    const leftAlone = { state: 'idle', reason: expect.stringContaining('someone else consumes') };

    await becomes(leftAlone);
    await channel.cancel(consumerTag);
    await becomes({ state: 'consuming' });
    await stage.publishSales(10, 'dead', 'work');
    await services[0]!.deadLetters(10);

    // A consumer that comes back gets each message first, and we leave once any reach us.
    await channel.prefetch(1);
    await channel.consume('work', () => undefined);
    await eventually(async () => {
      await stage.publishSales(2, 'live', 'work');
      expect((await stage.inspect('work')).consumerCount).toBe(1);
    });
    await becomes(leftAlone);
  },
);

it('keeps an auto-delete queue, and its backlog, while it changes its prefetch', async () => {
  const [channel, target] = [await stage.channel(), await stage.dataService()];
  await channel.assertQueue('orders', {
    autoDelete: true,
    arguments: { 'x-queue-type': 'classic' },
  });
  const ids = await stage.publishSales(500, 'order', 'orders');
  await stage.start({ sales: false, queues: { orders: target.queue() } });

  await eventually(() => expect(target.delivered).toEqual(ids.sort()));
});
