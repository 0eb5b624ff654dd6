import { Logger } from '@nestjs/common';
import { Broker } from '../../src/platform/broker/broker';
import { eventually } from '../support/eventually';
import { runDlc } from '../support/service';
import { range, Stage } from '../support/stage';

let stage: Stage;
beforeAll(() => Logger.overrideLogger(false));
beforeEach(async () => (stage = await Stage.create()));
afterEach(() => stage.close());

async function management(url: string | undefined) {
  const broker = new Broker([stage.amqpUrl], url);
  stage.onClose(() => broker.onApplicationShutdown());
  await broker.start();
  return broker.management;
}

function withLogin(url: string, username: string, password: string) {
  return Object.assign(new URL(url), { username, password: encodeURIComponent(password) }).href;
}

it('says that a full queue keeps its messages exactly when the broker does keep them', async () => {
  const overflows = [undefined, 'drop-head', 'reject-publish', 'reject-publish-dlx'];
  const channel = await stage.channel();
  const queues: string[] = [];
  for (const type of ['classic', 'quorum']) {
    for (const argument of overflows) {
      for (const overflow of overflows) {
        const name = `${type} ${argument} ${overflow}`;
        await stage.policy({ 'max-length': 2, overflow }, `^${name}$`);
        await channel.assertQueue(name, {
          arguments: { 'x-queue-type': type, 'x-overflow': argument },
        });
        queues.push(name);
      }
    }
  }
  const client = await management(stage.managementUrl);

  for (const name of queues) {
    for (const index of range(6))
      await stage.publish(String(index), {}, name).catch(() => 'refused');
    const isKept = (await stage.take(name)).content.toString() === '0';
    await eventually(
      async () => expect([name, await client.keepsMessages(name)]).toEqual([name, isKept]),
      10_000,
    );
  }
});

it('sees a new queue and a new operator policy with a monitoring account that has no rights', async () => {
  const [user, password] = [`${stage.name}_watcher`, 'p@ss/wörd:#'];
  await stage.manage('PUT', `users/${user}`, { password, tags: 'monitoring' });
  await stage.permit(user, { configure: '^$', write: '^$', read: '^$' });
  const client = await management(`${withLogin(stage.managementUrl, user, password)}api/`);
  const answerBecomes = (answer: boolean) =>
    eventually(async () => expect(await client.keepsMessages('late')).toBe(answer));

  expect(await client.keepsMessages('late')).toBeUndefined();
  await (await stage.channel()).assertQueue('late');
  await answerBecomes(true);
  await stage.manage('PUT', `operator-policies/${stage.name}/idle`, {
    pattern: '^la',
    definition: { expires: 60_000 },
  });
  await answerBecomes(false);
  expect(await (await management(undefined)).keepsMessages('late')).toBeUndefined();
});

it('stays healthy and delivers while the API hangs, and says so until it is back', async () => {
  const proxy = await stage.proxy(stage.managementUrl);
  const service = await stage.start({}, { DLC_MANAGEMENT_URL: proxy.url });
  const up = { broker: { management: { status: 'up' }, risks: [] } };
  await service.healthBecomes(200, up);

  proxy.freeze();
  await service.healthBecomes(200, {
    broker: { management: { status: 'down', message: expect.stringContaining('slow') } },
  });
  await stage.publish('bad');
  await stage.expectNextSaleStored();
  await service.deadLetters(1);
  proxy.refuse();
  await service.healthBecomes(200, { broker: { risks: null } });
  proxy.open();
  await service.healthBecomes(200, up);
});

it('reports a wrong password or address, and never shows the password', async () => {
  const DLC_MANAGEMENT_URL = withLogin(stage.managementUrl, 'nobody', 'hunter2');
  const service = await stage.start({}, { DLC_MANAGEMENT_URL });
  const health = await service.healthBecomes(200, {
    broker: { management: { status: 'down', message: expect.stringContaining('HTTP 401') } },
  });
  const check = (url: string) =>
    runDlc(['check'], { cwd: stage.dir, env: { ...stage.env, DLC_MANAGEMENT_URL: url } });
  const { code, stdout } = await check(DLC_MANAGEMENT_URL);
  expect(code).toBe(1);
  expect(stdout).toMatch(/HTTP 401[^]*policies were not seen/);
  expect(JSON.stringify(health) + service.output + stdout).not.toContain('hunter2');

  const other = await stage.dataService();
  expect((await check(other.url)).stdout).toContain("not that of RabbitMQ's management API");
  expect(new Set(other.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
  expect(await check('')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('policies were not seen'),
  });
});

it.each([
  ['max-length', 20],
  ['max-length-bytes', 2000],
])('replays no more than fits under %s, and goes on when there is room', async (key, limit) => {
  const channel = await stage.channel();
  await channel.assertQueue('small');
  await channel.assertQueue('errors');
  await stage.policy({ [key]: limit }, '^small$');
  const ids = range(50).map((index) => `m-${index}`);
  for (const messageId of ids) await stage.publish('x'.repeat(100), { messageId }, 'errors');
  const service = await stage.start(
    { sales: false, collect: [{ queue: 'errors', origin: 'small' }] },
    { DLC_MANAGEMENT_URL: stage.managementUrl },
  );
  await service.deadLetters(50);

  const job = await service.job({ filter: { queue: 'small' } });
  await service.jobBecomes(job, { sent: 20, note: expect.stringContaining('length limit') });
  const received: string[] = [];
  await channel.consume('small', (raw) => received.push(raw!.properties.messageId), {
    noAck: true,
  });
  await eventually(() => expect([...received].sort()).toEqual([...ids].sort()));
});
