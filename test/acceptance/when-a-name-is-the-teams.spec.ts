import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';

let stage: Stage;
let service: Service;

const remove = async (path: string) => (await service.call('DELETE', `/api/${path}`)).status;
const put = async (path: string, body = {}) =>
  (await service.call('PUT', `/api/${path}`, { body })).status;

/** The queues that are bound, once for each binding. */
async function boundTo(exchange: string): Promise<string[]> {
  const bindings = await stage.manage('GET', `exchanges/${stage.name}/${exchange}/bindings/source`);
  return bindings.map(({ destination }: any) => destination).sort();
}

beforeAll(async () => {
  stage = await Stage.create();
  const channel = await stage.channel();
  await channel.assertQueue('audit');
  await channel.assertExchange('topics', 'topic');
  for (const exchange of ['news', 'once']) {
    await channel.assertExchange(exchange, 'fanout');
    await channel.bindQueue('audit', exchange, '');
  }
  const queues = { audit: {}, mine: {} };
  const both = { queues: ['audit', 'mine'] };
  const first = await stage.start({
    sales: false,
    queues,
    exchanges: { topics: both, news: both, once: { queues: ['mine'] } },
  });
  await eventually(async () =>
    expect(await stage.sql('SELECT FROM dlc.exchanges')).toHaveLength(3),
  );
  await first.stop();
  service = await stage.start({
    sales: false,
    queues,
    exchanges: { topics: both, news: { queues: [] } },
  });
});
afterAll(() => stage.close());

describe('an exchange', () => {
  it('loses only our bindings when the config file drops its queues', async () => {
    await eventually(async () => expect(await boundTo('news')).toEqual(['audit']));
  });

  it('is not taken over by REST, though the config file once named it', async () => {
    expect(await put('exchanges/once', { queues: [] })).toBe(409);
    expect(await remove('exchanges/once')).toBe(404);
    expect(await boundTo('once')).toContain('audit');
  });

  it('gets no binding if it is of another type', async () => {
    await eventually(() => expect(service.output).toMatch(/exchange topics: .*another type/));
    expect(await boundTo('topics')).toEqual([]);
  });

  it('is deleted if we made it, unless the team has bound a queue to it', async () => {
    for (const name of ['shared', 'private'])
      await service.put(`exchanges/${name}`, { queues: ['mine'] });
    await (await stage.channel()).bindQueue('audit', 'shared', '');
    for (const name of ['shared', 'private']) expect(await remove(`exchanges/${name}`)).toBe(200);

    expect(await boundTo('shared')).toEqual(['audit']);
    await expect((await stage.channel()).checkExchange('private')).rejects.toThrow('404');
  });

  it('loses the unmarked bindings that version 0.1.0 made', async () => {
    const channel = await stage.channel();
    await channel.assertExchange('older', 'fanout');
    await channel.bindQueue('mine', 'older', '');
    await stage.sql("INSERT INTO dlc.exchanges VALUES ('older', '{mine}', false)");
    await service.put('exchanges/older', { queues: ['mine', 'audit'] });
    await service.put('exchanges/older', { queues: ['audit'] });
    expect(await boundTo('older')).toEqual(['audit']);
  });
});

describe('a queue', () => {
  it('is not taken for a dead-letter queue because of its name', async () => {
    await (await stage.channel()).assertQueue('orders.dead-letters');
    await stage.publish('theirs', {}, 'orders.dead-letters');

    expect(await put('queues/orders')).toBe(409);
    expect(await stage.inspect('orders.dead-letters')).toMatchObject({ messageCount: 1 });
  });

  it('gets no dead-letter queue from a PUT that is refused', async () => {
    await (await stage.channel()).assertQueue('plain');
    expect(await put('queues/plain')).toBe(409);
    await expect(stage.inspect('plain.dead-letters')).rejects.toThrow('404');
  });

  it('outlasts a delete, with its messages, if a PUT only happened to match it', async () => {
    await service.put('queues/model');
    const model = await stage.manage('GET', `queues/${stage.name}/model`);
    await (
      await stage.channel()
    ).assertQueue('twin', {
      arguments: { ...model.arguments, 'x-dead-letter-routing-key': 'twin' },
    });
    await stage.publish('theirs', {}, 'twin');
    await service.put('queues/twin');
    await service.put('queues/twin', { ackTimeout: '1m' });

    const deletes = ['queues/twin?force=true', 'queues/model'].map(remove);
    expect(await Promise.all(deletes)).toEqual([200, 200]);
    await stage.readyBecomes('twin', 1);
    for (const gone of ['model', 'model.dead-letters', 'twin.dead-letters'])
      await expect(stage.inspect(gone)).rejects.toThrow('404');
  });
});
