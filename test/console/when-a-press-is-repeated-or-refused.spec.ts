import type { Locator } from 'playwright-core';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { SALES, Stage } from '../support/stage';
import { withBrowser } from './browser';

const open = withBrowser();
let stage: Stage;
let service: Service;
let target: DataService;
beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  service = await stage.start({ queues: { transfers: target.queue() } });
});
afterAll(() => stage.close());

describe('a double click acts once', () => {
  /** Opens a page, and keeps a list of the changes that it asks for. */
  async function watch(path: string) {
    const tab = await open(service, path, { expectedStatuses: [404] });
    const { page } = tab;
    const changes: string[] = [];
    page.on('request', (request) => {
      const { pathname } = new URL(request.url());
      const isDryRun = request.postData()?.includes('"dryRun":true');
      if (request.method() !== 'GET')
        changes.push(isDryRun ? 'dry run' : pathname.replace(/\/\d+/g, '').split('/').pop()!);
    });

    /** The second click comes only when `outcome` shows, as after a very quick answer. */
    async function doubleClick(name: string, outcome: () => Promise<unknown>, within?: Locator) {
      const scope = within ?? page.locator('dialog[open], body:not(:has(dialog[open]))');
      await tab.hasLoaded();
      await scope.getByRole('button', { name, exact: true }).first().click();
      await outcome();
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    }
    const hasDialog = () => page.getByRole('dialog').waitFor();
    const hasNoDialog = () => page.getByRole('dialog').waitFor({ state: 'detached' });
    const offers = (name: string) => () =>
      page.getByRole('button', { name, exact: true }).waitFor();
    async function confirm(name: string, verb = name, within?: Locator) {
      await doubleClick(name, hasDialog, within);
      await doubleClick(verb, hasNoDialog);
    }
    /** A round trip to the service first, so that a stray request has been seen by then. */
    async function hasAsked(...expected: string[]) {
      await page.evaluate("fetch('/api/info').then(() => true)");
      expect(changes).toEqual(expected);
    }
    return { tab, doubleClick, confirm, hasDialog, hasNoDialog, offers, hasAsked };
  }

  it('on the first steps', async () => {
    const { tab, doubleClick, hasAsked } = await watch('/');
    await doubleClick('Send this sale', () => tab.isTold('The sale was sent'));
    await doubleClick('Send this bad sale', () => service.deadLetters(1));
    await hasAsked('messages', 'messages');
  });

  it('on queues, exchanges and the sender', async () => {
    const { tab, doubleClick, confirm, hasDialog, hasNoDialog, offers, hasAsked } =
      await watch('/queues');
    await doubleClick('New exchange', hasDialog);
    await tab.field('Name').fill('news');
    await doubleClick('Create the exchange', hasNoDialog);
    await confirm('Bind queues', 'Save');
    await confirm('Delete');
    await doubleClick('New queue', hasDialog);
    await tab.field('Name').fill('twice');
    await doubleClick('Create the queue', offers('Pause'));
    await confirm('Change the settings', 'Save');
    await doubleClick('Pause', offers('Resume'));
    await doubleClick('Resume', offers('Pause'));

    await tab.follow('Send a message');
    await tab.field('Delay').fill('1h');
    await doubleClick('Send', () => tab.sees('Sent to twice'));
    await tab.follow('Open it');
    await confirm('Cancel it');
    await confirm('Purge');
    await confirm('Delete');
    await hasAsked(
      ...['news', 'news', 'news', 'twice', 'twice', 'pause', 'resume'],
      ...['messages', 'delayed', 'purge', 'twice'],
    );
  });

  it('on held messages', async () => {
    target.rule = () => 502;
    await service.send('transfers', 'stuck');
    const { tab, doubleClick, confirm, hasAsked } = await watch('/queues/transfers');
    const isAnswered = () => {
      const answer = tab.page.waitForResponse((answer) => answer.request().method() === 'POST');
      return () => answer;
    };
    await doubleClick('Try all now', isAnswered());
    await tab.press('Read');
    await doubleClick('Try it now', isAnswered());
    await confirm('Give up');
    await hasAsked('try-now', 'try-now', 'dead-letter');
  });

  it('on dead letters and jobs', async () => {
    await stage.publish('unreadable', { messageId: 'double' });
    const { id } = await service.deadLetterOf('double');
    const { tab, doubleClick, confirm, hasDialog, hasNoDialog, offers, hasAsked } = await watch(
      `/dead-letters/${id}`,
    );
    const discard = async () => {
      await doubleClick('Discard', hasDialog);
      await tab.field('Reason').fill('A test');
      await doubleClick('Discard 1 dead letter', offers('Restore'));
    };
    await discard();
    await doubleClick('Undo', offers('Discard'));
    await discard();
    await confirm('Restore', 'Restore 1 dead letter');
    await doubleClick('Edit and replay', hasDialog);
    await doubleClick(`Replay unchanged to ${SALES}`, hasNoDialog);
    await tab.sees('Replay 1');
    await service.deadLetterOf('double');

    // Nothing is sent to a paused queue, so the job cannot finish before it is cancelled.
    await service.post(`/api/queues/${SALES}/pause`);
    await tab.page.goto('/dead-letters?q=unreadable');
    await doubleClick('Replay all', hasDialog);
    await doubleClick('Dry run', () => tab.sees('Confirm the replay'));
    await doubleClick(`Replay 1 dead letter to ${SALES}`, offers('Pause'));
    await doubleClick('Pause', offers('Resume'));
    await doubleClick('Resume', offers('Pause'));
    await confirm('Cancel the job');
    await hasAsked(
      ...['dry run', 'jobs', 'jobs', 'dry run', 'jobs', 'dry run', 'jobs', 'replay'],
      ...['dry run', 'jobs', 'pause', 'resume', 'cancel'],
    );
  });

  it('and so does a held Enter', async () => {
    await service.put('queues/held-down');
    const { tab, offers, hasAsked } = await watch('/queues/held-down');
    await tab.page.getByRole('button', { name: 'Pause' }).focus();
    await tab.page.keyboard.down('Enter');
    await offers('Resume')();
    await tab.page.keyboard.down('Enter');
    await hasAsked('pause');
  });
});

it('makes one message of a send whose answer was lost, and another when asked again', async () => {
  await service.put('queues/lossy');
  const tab = await open(service, '/send?queue=lossy', { expectedStatuses: [502] });
  await tab.page.route(
    '**/messages',
    (route) => route.fetch().then(() => route.fulfill({ status: 502 })),
    { times: 1 },
  );
  await tab.press('Send');
  await tab.sees('may or may not be sent');
  await tab.press('Send');
  await tab.sees('Sent to lossy');
  expect(await stage.ready('lossy')).toBe(1);

  await tab.press('Send');
  await stage.readyBecomes('lossy', 2);
});

it('says what is wrong with a send in the words of the form, and when it was a repeat', async () => {
  await service.put('queues/ledger', { fifo: true, ttl: '1h' });
  await service.send('ledger', 'entry-1');
  const tab = await open(service, '/send?queue=ledger', { expectedStatuses: [400, 422] });
  for (const [delay, words] of [
    ['3600', 'Delay: add a unit, such as 3600s'],
    ['soon', /^Delay: use a duration such as 600ms, 5s, 15m or 14d$/],
    ['2h', /^Delay: the message would expire undelivered.*"ledger" \(1h\)/],
  ] as const) {
    await tab.field('Delay').fill(delay);
    await tab.press('Send');
    await tab.sees(words);
  }

  await tab.field('Delay').fill('0');
  await tab.field('Message id').fill('entry-1');
  await tab.press('Send');
  await tab.sees('Dropped as a repeat');
  await tab.isAccessible();
});

it('brings a colleague’s change into an edit of settings or bindings', async () => {
  for (const path of ['queues/mine', 'queues/theirs', 'exchanges/shared']) await service.put(path);
  const tab = await open(service, '/queues/mine', { expectedStatuses: [409] });
  await tab.press('Change the settings');
  await tab.field('Ack timeout').fill('45');
  await tab.press('Save');
  await tab.sees('Ack timeout: add a unit');
  await tab.field('Ack timeout').fill('45s');
  await service.put('queues/mine', { delay: '5s' });
  await tab.press('Save');
  await tab.sees('They set Delay to 5s');
  await tab.press('Save');
  await eventually(async () =>
    expect(await service.get('/api/queues/mine')).toMatchObject({
      delay: 5000,
      ackTimeout: 45_000,
    }),
  );

  await tab.follow('Queues');
  await tab.press('Bind queues');
  await tab.field('mine').check();
  await service.put('exchanges/shared', { queues: ['theirs'] });
  await tab.press('Save');
  await tab.sees('They bound theirs');
  await tab.press('Save');
  await tab.sees('To mine, theirs');

  await tab.press('Bind queues');
  // The page must not learn of the delete before the form is saved.
  await tab.page.route('**/api/exchanges', () => undefined);
  await service.call('DELETE', '/api/exchanges/shared');
  await tab.press('Save');
  await tab.sees('has been deleted');
  expect((await service.call('GET', '/api/exchanges/shared')).status).toBe(404);
});

it('asks before it frees a waiting group, or cuts off a receiver', async () => {
  await service.put('queues/blocked', { fifo: true, maxDeliveries: 1 });
  await service.send('blocked', 'poison');
  await service.settle('nack', 'blocked', await service.receive('blocked'));
  const tab = await open(service, '/queues/blocked', { expectedStatuses: [404, 409] });
  await tab.sees('Waits for');
  await tab.confirm('Purge', 'free 1 waiting group');
  await service.depthsBecome({ waitingGroups: 0 }, 'blocked');

  await service.put('queues/polled');
  await tab.page.goto('/queues/polled');
  await (await stage.channel()).consume('polled', () => undefined);
  await tab.confirm('Delete', 'no messages to destroy');
  await tab.sees('cut off 1 receiver');
  await tab.isAccessible();
  await tab.press('Delete all the same');
  await tab.isTold('Deleted polled');
});
