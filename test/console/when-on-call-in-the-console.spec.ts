import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Proxy } from '../support/proxy';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';
import { withBrowser, type Tab } from './browser';

const OPERATOR = 'an-operator-token-for-tests';
const VIEWER = 'a-viewer-token-for-tests';
const PHONE = { viewport: { width: 375, height: 800 } };

const open = withBrowser();
let stage: Stage;
let service: Service;
let target: DataService;
let broker: Proxy;
let database: Proxy;
beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  broker = await stage.proxy(stage.amqpUrl);
  database = await stage.proxy(stage.databaseUrl);
  service = await stage.start(
    {
      queues: { transfers: target.queue() },
      access: { tokens: [{ name: 'support', role: 'viewer', token: VIEWER }] },
    },
    { DLC_TOKEN: OPERATOR, AMQP_URL: broker.url, DATABASE_URL: database.url },
  );
});
beforeEach(() => target.reset());
afterAll(() => stage.close());

async function signIn(tab: Tab, token: string) {
  await tab.field('Token').fill(token);
  await tab.press('Sign in');
}

async function openAs(token: string, path: string, options: object = {}, statuses: number[] = []) {
  const tab = await open(service, path, { expectedStatuses: [401, ...statuses], ...options });
  await signIn(tab, token);
  await tab.sees(stage.name);
  tab.expectedStatuses = statuses;
  return tab;
}

it('serves its pages with no token under a strict policy, and nothing else', async () => {
  const get = (path: string) =>
    service.call('GET', path, { headers: { authorization: undefined } });
  const { status, headers } = await get('/dead-letters/7');
  expect(status).toBe(200);
  expect(headers['content-security-policy']).toContain("default-src 'none'");
  expect(headers['content-security-policy']).not.toContain('unsafe');
  for (const path of ['/api/nothing', '/assets/nothing.js', '/assets/..%2F..%2Fmain.js'])
    expect(await get(path)).toMatchObject({ status: 404, body: { title: 'Not Found' } });
});

it('shows a hold with its reason and age, until it clears', async () => {
  const tab = await openAs(OPERATOR, '/');
  target.rule = () => 503;
  await service.send('transfers', 'transfer-1');
  await tab.sees('transfers is holding');
  await tab.sees(/HTTP 503/);
  await tab.sees(/\d[sm] ago/);
  await tab.isAccessible();
  await tab.follow('Open the queue');
  await tab.sees('transfer-1');
  await tab.isAccessible();

  target.rule = () => 200;
  await tab.seesNo('transfers is holding');
  await eventually(() => expect(target.delivered).toEqual(['transfer-1']));
});

it('gives up on a held message, which becomes a dead letter', async () => {
  target.rule = () => 502;
  await service.send('transfers', 'transfer-2');
  const tab = await openAs(OPERATOR, '/queues/transfers');
  await tab.confirm('Give up', 'transfer-2 becomes a dead letter');

  expect(await service.deadLetterOf('transfer-2')).toMatchObject({
    cause: expect.stringMatching(/^operator/),
  });
  await tab.sees('None is held now');
});

it('cancels one delayed message, and purges the queue of the rest', async () => {
  await service.put('queues/reminders');
  await service.send(
    'reminders',
    'ready',
    { id: 'unwanted', body: '', delay: '1h' },
    { id: 'kept', body: '', delay: '2h' },
  );
  const tab = await openAs(OPERATOR, '/queues/reminders');
  await tab.confirm('Cancel it', 'unwanted is destroyed', tab.row('unwanted'));
  await tab.isTold('Cancelled unwanted');
  expect(await service.get('/api/queues/reminders/delayed')).toMatchObject({
    items: [{ messageId: 'kept' }],
  });

  await tab.confirm('Purge', 'destroy 2 messages');
  await tab.isTold('Destroyed 2 messages');
  await tab.seesNo('Delayed messages');
  await eventually(async () =>
    expect(await service.get('/api/queues/reminders')).toMatchObject({ ready: 0, delayed: 0 }),
  );
});

it('makes a queue and an exchange and sends to them, on a phone', async () => {
  const tab = await openAs(OPERATOR, '/queues', PHONE, [409]);
  await tab.press('New queue');
  await tab.field('Name').fill('transfers');
  await tab.press('Create the queue');
  await tab.sees('is taken');
  await tab.field('Name').fill('reports');
  await tab.field('Time to live').fill('2d');
  await tab.isAccessible();
  await tab.press('Create the queue');

  await tab.follow('Send a message');
  await tab.press('CSV');
  await tab.write('Body', 'item,price\nPrinter,110.10');
  await tab.press('Send');
  await tab.sees('Sent to reports');
  await tab.isAccessible();
  expect(await service.receive('reports')).toMatchObject([
    { body: 'item,price\nPrinter,110.10', contentType: 'text/csv' },
  ]);

  await tab.follow('Queues');
  await tab.press('New exchange');
  await tab.field('Name').fill('news');
  await tab.field('reports').check();
  await tab.press('Create the exchange');
  await tab.follow('Send to it');
  await tab.field('Message id').fill('later');
  await tab.field('Delay').fill('1h');
  await tab.press('Send');
  await tab.sees('Sent to news');

  await tab.page.goto('/queues/reports');
  await tab.sees('Delayed messages');
  await tab.sees('later');
  await tab.press('Change the settings');
  await tab.field('Ack timeout').fill('45s');
  await tab.press('Save');
  await tab.sees(/^45s$/);
  expect(await service.get('/api/queues/reports')).toMatchObject({
    ackTimeout: 45_000,
    ttl: 2 * 86_400_000,
  });
});

it('makes a FIFO queue, shows the group that waits behind a dead letter, and deletes it', async () => {
  const tab = await openAs(OPERATOR, '/queues');
  await tab.press('New queue');
  await tab.field('Name').fill('ledger');
  await tab.field('Kind').selectOption('fifo');
  await tab.field('Deliveries at most').fill('1');
  await tab.press('Create the queue');
  await tab.sees('Usage');

  await service.send(
    'ledger',
    { body: 'one', groupId: 'account-7' },
    { body: 'two', groupId: 'account-7' },
  );
  await service.settle('nack', 'ledger', await service.receive('ledger', { max: 1 }));
  await tab.sees('ledger has 1 group waiting');
  await tab.sees('account-7');

  // A reading that is on its way as the queue goes finds none.
  tab.expectedStatuses = [404];
  await tab.confirm('Delete', 'for good');
  await tab.isTold('Deleted ledger');
  expect(await service.call('GET', '/api/queues/ledger')).toMatchObject({ status: 404 });
});

it('refuses a wrong token, and offers a viewer no changes', async () => {
  await stage.publish('bad', { messageId: 'bad' });
  const { id } = await service.deadLetterOf('bad');
  const tab = await open(service, `/dead-letters/${id}`, { expectedStatuses: [401] });
  await signIn(tab, 'wrong');
  await tab.sees('The token is not one of this service');
  await tab.isAccessible();
  await signIn(tab, VIEWER);

  for (const [link, text] of [
    ['Dead letters', 'open dead letter'],
    ['Queues', 'config file'],
    ['transfers', 'Usage'],
    ['Dead letters', 'open dead letter'],
    [/JSON/, 'Timeline'],
  ] as const) {
    await tab.follow(link);
    await tab.sees(text);
    await tab.hasLoaded();
    const words = await tab.page.locator('button, .button').allTextContents();
    expect(words.join()).not.toMatch(/replay|discard|new|pause|purge|delete|send|select/i);
  }
  await tab.press('Sign out');
  await tab.field('Token').waitFor();
});

it('loads with both servers down, and says so', async () => {
  broker.refuse();
  database.refuse();
  const tab = await openAs(VIEWER, '/', {}, [503]);
  await tab.sees('RabbitMQ is down');
  await tab.sees('PostgreSQL is down');
  await tab.sees('transfers');
  await tab.isAccessible();

  broker.open();
  database.open();
  await tab.sees(/All is well|open dead letter/);
  await tab.seesNo('is down');
});
