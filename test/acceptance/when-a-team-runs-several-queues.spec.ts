import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import { ROOT } from '../support/service';
import { Stage } from '../support/stage';

let stage: Stage;
let target: DataService;

beforeEach(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
});
afterEach(() => stage.close());

it('forwards as the HTTP example says, on a few kept-alive connections', async () => {
  const env = {
    DLC_CONFIG: join(ROOT, 'examples/http-target/dlc.yaml'),
    RISK_URL: target.url,
    RISK_TOKEN: 't0ken',
  };
  const service = await stage.start({}, env);
  const body = Buffer.from([0, 255, 10]);
  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  await stage.publish(
    body,
    {
      messageId: 'é\r\nX: 1',
      contentType: 'application/x-thing',
      contentEncoding: 'zstd',
      headers: { traceparent },
    },
    'transfers',
  );

  await eventually(() => expect(target.requests).toHaveLength(1));
  expect(target.requests[0]).toMatchObject({
    method: 'POST',
    body,
    key: '%C3%A9%0D%0AX: 1',
    headers: {
      authorization: 'Bearer t0ken',
      'content-type': 'application/x-thing',
      'content-encoding': 'zstd',
      'x-dlc-attempt': '1',
      traceparent,
    },
  });

  const waiting: ServerResponse[] = [];
  target.rule = (_, response) => void waiting.push(response);
  await stage.publishSales(50, 'seen', 'transfers');
  await service.depthsBecome({ unacked: 50 }, 'transfers');
  await eventually(() => expect(waiting).toHaveLength(4));
  target.rule = () => 410;
  for (const response of waiting) response.end();
  await service.drained('transfers');
  await service.deadLetters(0);
  expect(new Set(target.requests.map(({ connection }) => connection)).size).toBeLessThanOrEqual(8);

  target.rule = (_, response) => void response.writeHead(200).write(Buffer.alloc(1_000_000));
  await stage.publishSales(1, 'endless', 'transfers');
  await eventually(() => expect(target.requestsFor('endless-0')).toHaveLength(1));
  await service.drained('transfers');
});

it('strands no waiting message when the retry settings change', async () => {
  const waiting = (initialInterval: string) => target.queue({}, { retry: { initialInterval } });
  const before = await stage.start({
    sales: false,
    queues: { long: waiting('1h'), short: waiting('3s') },
  });
  target.rule = ({ headers }) => (headers['x-dlc-attempt'] === '1' ? 500 : 200);
  for (const queue of ['long', 'short']) await stage.publishSales(1, queue, queue);
  await eventually(async () => {
    expect(target.requestsFor('short-0')).not.toEqual([]);
    expect(await before.depths('long')).toMatchObject({ retrying: 1 });
  });
  await before.stop();

  const after = await stage.start({
    sales: false,
    queues: { long: waiting('2h'), short: waiting('2h') },
  });
  await after.depthsBecome({ retrying: 1 }, 'long');
  await eventually(() => expect(target.delivered).toEqual(['short-0']));
});

it("lets one queue's outage and flood stall no other", async () => {
  const stuck = await stage.dataService();
  stuck.rule = () => undefined;
  const service = await stage.start({
    sales: false,
    queues: { stuck: stuck.queue({ timeout: '5m' }), fine: target.queue() },
  });
  await stage.publishSales(3000, 'flood', 'stuck');
  await eventually(() => expect(stuck.requests).toHaveLength(32));

  const ids = await stage.publishSales(20, 'sale', 'fine');
  await eventually(() => expect(target.delivered).toEqual(ids.sort()));
  await eventually(async () => expect((await service.depths('stuck')).ready).toBeGreaterThan(2000));
});

it('pauses a queue on every instance, and still when one starts with the database down', async () => {
  const config = { sales: false, queues: { a: target.queue(), b: target.queue() } };
  const [one, other] = await Promise.all([stage.start(config), stage.start(config)]);
  expect((await one.post('/api/queues/a/pause')).status).toBe(200);
  for (const service of [one, other])
    await service.depthsBecome({ state: 'paused', since: expect.any(String) }, 'a');
  await other.healthBecomes(200);
  // The pause is marked in the broker in the background.
  await eventually(async () => (await stage.channel()).checkExchange('dlc.paused.a'));
  await Promise.all([one.stop(), other.stop()]);
  await stage.publishSales(5, 'paused', 'a');
  await stage.publishSales(1, 'flowing', 'b');

  const database = await stage.proxy(stage.databaseUrl);
  database.refuse();
  const restarted = await stage.launch(config, { DATABASE_URL: database.url }).listening();
  await eventually(() => expect(target.delivered).toEqual(['flowing-0']));
  await restarted.depthsBecome({ state: 'paused', ready: 5 }, 'a');

  database.open();
  await restarted.healthBecomes(200);
  await restarted.post('/api/queues/a/resume');
  await eventually(() => expect(target.delivered).toHaveLength(6));
});
