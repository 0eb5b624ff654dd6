import type { ServerResponse } from 'node:http';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import { LoadBalancer, type Fault } from '../support/load-balancer';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';
import { withBrowser } from './browser';

const open = withBrowser();
let stage: Stage;
let service: Service;
let target: DataService;
let balancer: LoadBalancer;
beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  await (await stage.channel()).assertQueue('errors');
  const config = {
    queues: {
      transfers: target.queue(),
      quotas: target.queue(),
      slow: target.queue(),
      patient: target.queue({}, { retry: { initialInterval: '1h' } }),
    },
    collect: [{ queue: 'errors' }],
  };
  const instances = await Promise.all([stage.start(config), stage.start(config)]);
  [service] = instances;
  balancer = await LoadBalancer.before(instances);
  stage.onClose(() => balancer.close());
});
beforeEach(() => {
  target.reset();
  balancer.fault = undefined;
});
afterAll(() => stage.close());

/** Runs `check` until each instance has answered for `path`. It must pass every time. */
async function holdsOnBoth(path: string, check: () => Promise<void>) {
  const enough = balancer.passed(path) + 3;
  while (balancer.passed(path) < enough) {
    await check();
    const seen = balancer.passed(path);
    await eventually(() => expect(balancer.passed(path)).toBeGreaterThan(seen));
  }
  await check();
}

it('gives the page for an address that ends in a slash, and for a mistyped one', async () => {
  for (const path of ['/', '/queues/', '/queues/transfers/', '/jobs/?a=b', '/audit/'])
    expect(await service.call('GET', path)).toMatchObject({
      status: 200,
      body: expect.stringContaining('<html'),
    });
  const tab = await open(balancer, '/queues/transfers/', { expectedStatuses: [404] });
  await tab.sees('To an HTTP target');
  await tab.page.goto('/queue');
  await tab.sees('There is no such page');
  expect(await service.call('GET', '/queue')).toMatchObject({
    status: 404,
    body: { title: 'Not Found' },
  });
});

it('says that the service does not answer, at first load and later, and recovers', async () => {
  const badGatewayFor =
    (paths: RegExp): Fault =>
    ({ url }, response) =>
      paths.test(url!) &&
      !!response.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad Gateway</h1>');
  balancer.fault = badGatewayFor(/\.js$/);
  const tab = await open(balancer, '/', { expectedStatuses: [502, 503] });
  await tab.sees('If this stays, the service does not answer');
  balancer.fault = badGatewayFor(/^\/api\//);
  await tab.follow('load the page again');
  await tab.sees('The console keeps trying');
  await tab.sees('The service does not answer');
  await tab.isAccessible();
  balancer.fault = undefined;
  await tab.sees('This covers all 2 instances');

  // This is what Fastify answers while it shuts down.
  balancer.fault = (_, response) =>
    !!response
      .writeHead(503, { 'content-type': 'application/json' })
      .end('{"error":"Service Unavailable","message":"Service Unavailable","statusCode":503}');
  await tab.sees('What you see was read');
  await tab.seesNo('All is well');

  balancer.fault = (_, response) => !!response.destroy();
  await tab.follow('Dead letters');
  await tab.sees('This cannot be read. The service does not answer');
  balancer.fault = undefined;
  await tab.sees('No message is waiting for repair');
  await tab.seesNo('does not answer');
  // Chromium logs each request whose connection was cut.
  expect(tab.errors.splice(0).filter((error) => !error.includes('net::ERR_'))).toEqual([]);
});

it('shows a Retry-After that one instance has met, and ends it', async () => {
  target.rule = (_, response) => {
    response.setHeader('retry-after', '3600');
    return 503;
  };
  await service.send('quotas', 'quota-1');
  const tab = await open(balancer, '/');
  await tab.sees(/Its Retry-After ends in (1h|59m)/);
  await holdsOnBoth('/api/status', async () =>
    expect(await tab.page.locator('main').innerText()).toContain('Its Retry-After ends'),
  );

  target.rule = () => 200;
  await tab.press('Try now');
  await tab.isTold('Ended the wait of 1 held message');
  await tab.sees('All is well');
  expect(target.delivered).toEqual(['quota-1']);
});

it('says so when a try delivers the message that is given up on', async () => {
  target.rule = () => 502;
  await service.send('slow', 'slow-1');
  const tab = await open(balancer, '/queues/slow');
  await tab.sees('slow-1');
  const underWay = new Promise<ServerResponse>((resolve) => {
    target.rule = (_, response) => {
      resolve(response);
      return undefined;
    };
  });
  await tab.press('Try all now');
  const response = await underWay;

  await tab.confirm('Give up', 'it may still deliver');
  await tab.isTold('slow-1 is being tried. It becomes a dead letter unless that try delivers it');
  response.writeHead(200).end();
  await tab.sees('None is held now');
  expect(await service.get('/api/status')).toMatchObject({ deadLetters: 0 });
});

it('keeps the held list still under traffic, shows a message whole, and gives up on it', async () => {
  const error = `${'The upstream is away. '.repeat(15)}End of the error`;
  target.rule = (_, response) => void response.writeHead(502).end(error);
  let sent = 0;
  const sendOne = () =>
    stage.publish(
      `{"amount":110.10,"number":${sent}}`,
      { messageId: `transfer-${sent++}`, headers: { tenant: 'acme' } },
      'transfers',
    );
  const traffic = setInterval(() => void sendOne(), 200);
  try {
    const tab = await open(balancer, '/');
    await tab.sees('transfers is holding');
    await tab.sees('The fault is the target’s');
    await tab.follow('Open the queue');

    const ids = tab.page.getByRole('region', { name: 'Held messages' }).locator('td.main > code');
    await ids.nth(2).waitFor();
    const first = (await ids.allTextContents()).slice(0, 3);
    await holdsOnBoth('/api/queues/transfers/held?limit=50', async () =>
      expect((await ids.allTextContents()).slice(0, 3)).toEqual(first),
    );

    const row = tab.page
      .getByRole('row')
      .filter({ has: tab.page.getByText(first[0]!, { exact: true }) });
    await row.getByRole('button', { name: 'Read' }).press('Enter');
    const opened = tab.page.getByRole('region', { name: `Held message ${first[0]}` });
    for (const text of ['110.10', 'acme', 'End of the error', 'Next try'])
      await opened.getByText(text).waitFor();
    await tab.isAccessible();
    await tab.page.setViewportSize({ width: 375, height: 800 });
    await tab.isAccessible();

    await tab.confirm('Give up', 'becomes a dead letter', row);
    await tab.isTold(`${first[0]} becomes a dead letter`);
    await tab.sees('It is no longer in the list');
    await service.deadLetterOf(first[0]!);

    clearInterval(traffic);
    target.rule = () => 200;
    await tab.press('Try all now');
    await tab.sees('None is held now');
    await eventually(() => expect(target.delivered).toHaveLength(sent - 1));
  } finally {
    clearInterval(traffic);
  }
});

it('counts the dead letters of collected queues in the sidebar and the overview', async () => {
  const { deadLetters: before } = await service.get('/api/status');
  for (const index of range(5)) {
    const death = { queue: index < 3 ? 'billing' : 'shipping', reason: 'rejected', count: 1 };
    await stage.publish(
      '{}',
      { messageId: `theirs-${index}`, headers: { 'x-death': [death] } },
      'errors',
    );
  }
  const tab = await open(balancer, '/');
  await tab.page.getByRole('link', { name: `Dead letters ${before + 5}` }).waitFor();
  await tab.sees('2 open dead letters from shipping');
  await tab.isAccessible();
  await tab.follow('3 open dead letters from billing');
  await tab.sees(/^billing · /);
});

it('says that a queue is in trouble while all its messages wait for a retry', async () => {
  target.rule = () => 500;
  await service.send('patient', 'one', 'two', 'three');
  const tab = await open(balancer, '/');
  await tab.sees('Most tries on patient fail');
  await tab.follow('Open the queue');
  await tab.sees('Usage');
  await tab.sees('Most tries on patient fail');
});
