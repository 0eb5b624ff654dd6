import { eventually } from '../support/eventually';
import { SALES, Stage } from '../support/stage';

let stage: Stage;
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

it('declares again whatever is deleted under it, and acks nothing into the void', async () => {
  const target = await stage.dataService();
  const service = await stage.start({
    queues: { [SALES]: target.queue({}, { retry: { maxAttempts: 2 } }) },
  });
  const channel = await stage.channel();
  target.rule = ({ key }) => (key.startsWith('doomed') ? 500 : 200);

  await channel.deleteQueue(SALES);
  await stage.consumersBecome(SALES, 1);
  await stage.publishSales(1, 'good');
  await eventually(() => expect(target.delivered).toEqual(['good-0']));

  const deletions = [
    () => channel.deleteQueue('sales-dead-letter-queue'),
    () => channel.deleteExchange('salesErrorEx'),
    () => channel.unbindQueue('sales-dead-letter-queue', 'salesErrorEx', 'dead'),
  ];
  for (const [index, remove] of deletions.entries()) {
    await remove();
    const [id] = await stage.publishSales(1, `doomed-${index}`);
    expect(await service.deadLetterOf(id!)).toMatchObject({ attempts: 2 });
  }
  await service.healthBecomes(200);
});

it('loses no dead letter to a deleted dead-letter queue, though another queue takes a copy', async () => {
  const service = await stage.start();
  const channel = await stage.channel();
  await channel.assertQueue('watcher');
  await channel.bindQueue('watcher', 'salesErrorEx', 'dead');
  await stage.publish('bad', { messageId: 'before' });
  await service.deadLetterOf('before');

  await channel.deleteQueue('sales-dead-letter-queue');
  await eventually(() =>
    expect(service.output).toContain('sales-dead-letter-queue is not consumed'),
  );
  await stage.publish('bad', { messageId: 'after' });
  await service.deadLetterOf('after');
});

it('uses a queue with other arguments as it is', async () => {
  const channel = await stage.channel();
  await channel.assertQueue(SALES, { maxPriority: 5 });
  await stage.publishSales(3);
  const service = await stage.start();
  await stage.publish('bad');

  await stage.rows(3);
  await service.deadLetters(1);
  await channel.assertQueue(SALES, { maxPriority: 5 });
});

it("keeps a hold clear of a foreign queue's delivery limit", async () => {
  const target = await stage.dataService();
  await (
    await stage.channel()
  ).assertQueue(SALES, { arguments: { 'x-queue-type': 'quorum', 'x-delivery-limit': 1 } });
  await stage.start({ renewHoldAfter: 200, queues: { [SALES]: target.queue() } });
  target.rule = () => 503;
  const ids = await stage.publishSales(5);

  await eventually(() =>
    expect(target.requests.at(-1)!.at - target.requests[0]!.at).toBeGreaterThan(2000),
  );
  target.rule = () => 200;
  await eventually(() => expect(target.delivered).toEqual(ids));
});

it('names the missing right, and works once an administrator has declared everything', async () => {
  const AMQP_URL = await stage.account({ configure: '^$', write: '.*', read: '.*' });
  const service = await stage.launch({}, { AMQP_URL }).listening();
  await service.depthsBecome({
    state: 'disconnected',
    reason: expect.stringMatching(/"sales-event-queue".*"configure"/),
  });

  await (await stage.start()).stop();
  await service.healthBecomes(200);
  await stage.publish('bad');
  await stage.expectNextSaleStored();
  await service.deadLetters(1);
});

it('leaves a bad message unacked while it may not be dead-lettered, and says why', async () => {
  await (await stage.start()).stop();
  const AMQP_URL = await stage.account({ configure: '^$', write: '^$', read: '.*' });
  const service = await stage.start({}, { AMQP_URL });
  await stage.publish('bad');

  await service.depthsBecome({
    state: 'holding',
    unacked: 1,
    reason: expect.stringMatching(/"write" right.*salesErrorEx/),
  });
  await stage.expectNextSaleStored();
  await stage.permit(new URL(AMQP_URL).username, { configure: '^$', write: '.*', read: '.*' });
  await service.deadLetters(1);
});

it('loses no dead letter to a removed binding, though another queue takes a copy', async () => {
  const proxy = await stage.proxy(stage.databaseUrl);
  const service = await stage.start({}, { DATABASE_URL: proxy.url });
  const channel = await stage.channel();
  await channel.assertQueue('watcher');
  await channel.bindQueue('watcher', 'salesErrorEx', 'dead');
  const fail = async (messageId: string) => {
    await channel.unbindQueue('sales-dead-letter-queue', 'salesErrorEx', 'dead');
    await stage.publish('bad', { messageId });
    const { properties } = await stage.take('watcher');
    expect(properties).toMatchObject({ messageId, headers: { 'x-dlc-reason': 'invalid' } });
  };

  await fail('first');
  await fail('second');
  proxy.refuse();
  await fail('while the database is out');
  proxy.open();
  await service.deadLetters(3);
});

it('leaves alone an exchange that is named like a pause of one of its queues', async () => {
  const channel = await stage.channel();
  await channel.assertExchange('subscription.paused', 'fanout');
  const service = await stage.start({ sales: false, queues: { subscription: {} } });
  const markers = async () =>
    (await stage.manage('GET', `exchanges/${stage.name}`))
      .map(({ name }: any) => name)
      .filter((name: string) => name.includes('paused'));

  await service.post('/api/queues/subscription/pause');
  await eventually(async () => expect(await markers()).toHaveLength(2));
  await service.post('/api/queues/subscription/resume');
  await eventually(async () => expect(await markers()).toEqual(['subscription.paused']));
});

it('keeps what a tool on the error exchange gives up on, though it bears our headers', async () => {
  const channel = await stage.channel();
  await channel.assertQueue('watcher.errors');
  await channel.assertQueue('watcher');
  const service = await stage.start({ collect: [{ queue: 'watcher.errors' }] });
  await channel.bindQueue('watcher', 'salesErrorEx', 'dead');
  await stage.publish('bad', { messageId: 'watched' });

  const { headers } = (await stage.take('watcher')).properties;
  await stage.publish('alert', { messageId: 'alert', headers }, 'watcher.errors');
  await service.deadLetterOf('alert');
});
