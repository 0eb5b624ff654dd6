import type { ServerResponse } from 'node:http';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

const QUEUES = ['fixed', 'discards', 'trial', 'later', 'holding', 'beside', 'busy', 'killed'];

let stage: Stage;
let service: Service;
let target: DataService;
let config: object;

beforeAll(async () => {
  stage = await Stage.create();
  target = await stage.dataService();
  await (await stage.channel()).assertQueue('foreign-dead');
  config = {
    sales: false,
    collect: [{ queue: 'foreign-dead' }],
    queues: {
      ...Object.fromEntries(QUEUES.map((queue) => [queue, target.queue()])),
      purged: target.queue({}, { retry: { initialInterval: '1h' } }),
      busy: target.queue({ concurrency: 2 }),
    },
  };
  service = await stage.start(config);
});
afterAll(() => stage.close());

/** Fails this many messages, and mends the target. Gives their ids, oldest first. */
async function deadLetters(queue: string, count: number, prefix = queue) {
  const before = (await service.get(`/api/dead-letters?queue=${queue}`)).total;
  target.rule = () => 400;
  await stage.publishSales(count, prefix, queue);
  const items = await service.deadLetters(before + count, `queue=${queue}`);
  target.reset();
  return items.map(({ messageId }) => messageId).reverse();
}

it('sends the 1,000 that were selected, once each, when 200 more arrive and two people start it', async () => {
  const selected = await deadLetters('fixed', 1000);
  const { filter } = await service.job({ filter: { queue: 'fixed' }, dryRun: true });
  await deadLetters('fixed', 200, 'late');

  const jobs = await Promise.all([service.job({ filter }), service.job({ filter })]);
  const [one, other] = await Promise.all(
    jobs.map((job) => service.jobBecomes(job, { state: 'done' })),
  );
  expect(target.delivered).toEqual(selected.sort());
  expect(one.succeeded + other.succeeded).toBe(1000);
  expect(one.sent + one.skipped).toBe(one.total);
  await service.deadLetters(200, 'queue=fixed');
});

it('leaves 10 that were discarded alone when everything is replayed', async () => {
  await deadLetters('discards', 30);
  const ids = (await service.deadLetters(30, 'queue=discards')).slice(0, 10).map(({ id }) => id);
  await service.jobBecomes(
    await service.job({ action: 'discard', filter: { ids }, reason: 'duplicates' }),
    { state: 'done' },
  );

  await service.jobBecomes(await service.job({ filter: { queue: 'discards' } }), {
    state: 'done',
    total: 20,
    sent: 20,
    succeeded: 20,
  });
  expect((await service.deadLetters(10, 'status=discarded')).map(({ id }) => id)).toEqual(ids);
});

it('keeps those open whose destination is gone or full, and finishes the others', async () => {
  const channel = await stage.channel();
  await channel.assertQueue('full', { maxLength: 2, overflow: 'reject-publish' });
  await channel.assertQueue('fine');
  for (const queue of ['gone', 'full', 'fine']) {
    const headers = { 'NServiceBus.FailedQ': queue };
    await Promise.all(range(5).map(() => stage.publish('body', { headers }, 'foreign-dead')));
  }
  await service.deadLetters(15, 'cause=rejected');

  const job = await service.jobBecomes(await service.job({ filter: { cause: 'rejected' } }), {
    state: 'done',
    total: 15,
    sent: 7,
    succeeded: 0,
    failed: 8,
  });
  expect((await service.deadLetters(5, 'queue=gone'))[0].note).toMatch(/"gone" does not exist/);
  expect((await service.deadLetters(3, 'queue=full'))[0].note).toMatch(/full/);
  await service.deadLetters(8, `job=${job.id}`);
  await service.deadLetters(5, 'queue=fine&status=replayed');
  await stage.readyBecomes('fine', 5);
});

it('sends a trial of the oldest 10, and pauses itself if those fail again', async () => {
  const ids = await deadLetters('trial', 100);
  target.rule = () => 400;
  const job = await service.job({ filter: { queue: 'trial' } });

  await service.jobBecomes(job, {
    state: 'paused',
    sent: 10,
    failed: 10,
    note: 'Paused itself: 10 of the trial of 10 failed again',
  });
  expect(target.requests.map(({ key }) => key).sort()).toEqual(ids.slice(0, 10).sort());
  await service.deadLetters(10, `job=${job.id}`);
  expect(await service.get('/api/jobs?finished=false')).toMatchObject({
    total: 1,
    items: [{ id: job.id }],
  });
  target.rule = () => 200;
  await service.post(`/api/jobs/${job.id}/resume`);
  await service.jobBecomes(job, { state: 'done', sent: 100, succeeded: 100, failed: 0 });
});

it('pauses itself if the later ones mostly fail again', async () => {
  await deadLetters('later', 400);
  target.rule = () => (target.requests.length <= 30 ? 200 : 400);

  const { sent, note } = await service.jobBecomes(
    await service.job({ filter: { queue: 'later' } }),
    { state: 'paused', pending: 0 },
  );
  expect(note).toMatch(/of the last \d+ failed again/);
  expect(sent).toBeLessThan(150);
});

it('sends nothing to a queue that is holding, and goes on with the others', async () => {
  await deadLetters('holding', 20, 'mixed-a');
  await deadLetters('beside', 20, 'mixed-b');
  target.rule = ({ key }) => (key === 'live-0' ? 503 : 200);
  await stage.publishSales(1, 'live', 'holding');
  await service.depthsBecome({ state: 'holding' }, 'holding');

  const job = await service.job({ filter: { q: 'mixed' } });
  await service.jobBecomes(job, {
    state: 'running',
    sent: 20,
    succeeded: 20,
    note: 'Waiting: holding is holding',
  });
  await service.deadLetters(20, 'queue=holding');
  target.rule = () => 200;
  await service.jobBecomes(job, { state: 'done', succeeded: 40 });
});

it('opens those again whose replays are purged, and goes on', async () => {
  await deadLetters('purged', 30);
  target.rule = () => 500;
  const job = await service.job({ filter: { queue: 'purged' } });
  await service.jobBecomes(job, { sent: 10 });
  await service.depthsBecome({ retrying: 10 }, 'purged');
  target.rule = () => 200;
  await service.post('/api/queues/purged/purge?force=true');

  await service.jobBecomes(job, { state: 'done', succeeded: 20, failed: 10 });
  expect((await service.deadLetters(10, 'queue=purged'))[0].note).toMatch(/purged by local/);
});

it('does not bury live traffic', async () => {
  await deadLetters('busy', 200);
  const stalled: ServerResponse[] = [];
  target.rule = (_, response) => (target.requests.length <= 50 ? 200 : void stalled.push(response));
  const job = await service.job({ filter: { queue: 'busy' } });
  await service.jobBecomes(job, { succeeded: 50, note: 'Waiting: busy has a backlog' });

  await stage.publishSales(1, 'live', 'busy');
  target.rule = () => 200;
  for (const response of stalled) response.end();
  await service.jobBecomes(job, { state: 'done' });
  expect(target.requests.findIndex(({ key }) => key === 'live-0')).toBeLessThan(65);
});

it('does not bury a REST receiver either', async () => {
  await service.put('queues/received', { maxDeliveries: 1, ackTimeout: '1h' });
  for (const round of ['a', 'b']) {
    await service.send('received', ...range(1000).map((index) => round + index));
    await service.settle('nack', 'received', await service.receiveAll('received', 1000));
  }
  await service.deadLetters(2000, 'queue=received');
  await service.send('received', 'live');
  await service.receive('received');

  const job = await service.job({ filter: { queue: 'received' } });
  await service.jobBecomes(job, { note: 'Waiting: received has a backlog' });
  await service.receiveAll('received', 2000);
  await service.jobBecomes(job, { state: 'done', sent: 2000 });
});

it('selects each once and in order, from more than one step can take', async () => {
  await stage.sql(
    `INSERT INTO dlc.dead_letters (key, queue, status, cause, error, attempts, failed_at, last_failed_at)
     SELECT gen_random_uuid(), 'many', 'resolved', 'invalid-many', '', 1, now() - n % 7 * interval '1 s', now()
     FROM generate_series(1, 51500) n`,
  );
  const job = await service.job({
    action: 'discard',
    filter: { queue: 'many', status: 'resolved' },
    reason: 'old',
    ratePerSecond: 0.01,
  });
  await service.post(`/api/jobs/${job.id}/pause`);

  const [{ chosen, expected }] = await stage.sql(
    `SELECT ARRAY(SELECT unnest(ids) FROM (SELECT ids FROM dlc.job_chunks WHERE job_id = $1 ORDER BY number) chunks)::text AS chosen,
            ARRAY(SELECT id FROM dlc.dead_letters WHERE queue = 'many' ORDER BY failed_at, id)::text AS expected`,
    [job.id],
  );
  expect([job.total, chosen === expected]).toEqual([51500, true]);
});

it('keeps its rate and its totals when paused, killed, taken over and cancelled', async () => {
  await deadLetters('killed', 1000);
  const job = await service.job({ filter: { queue: 'killed' }, ratePerSecond: 100 });
  const reaches = (count: number) =>
    eventually(() => expect(target.delivered.length).toBeGreaterThanOrEqual(count));
  await reaches(30);

  expect((await service.post(`/api/jobs/${job.id}/pause`)).body.state).toBe('paused');
  const paused = await service.jobBecomes(job, { pending: 0 });
  const other = await stage.start(config);
  expect(await other.get(`/api/jobs/${job.id}`)).toMatchObject({
    state: 'paused',
    sent: paused.sent,
  });

  const resumedAt = Date.now();
  await service.post(`/api/jobs/${job.id}/resume`);
  await reaches(paused.sent + 30);
  await service.stop('SIGKILL');
  await reaches(paused.sent + 200);
  expect((await other.get(`/api/jobs/${job.id}`)).secondsLeft).toBeGreaterThan(0);
  await other.post(`/api/jobs/${job.id}/cancel`);
  const seconds = (Date.now() - resumedAt) / 1000;

  const { sent, succeeded, total } = await other.jobBecomes(job, {
    state: 'cancelled',
    pending: 0,
  });
  expect(sent - paused.sent).toBeLessThanOrEqual(100 * seconds + 10);
  expect([succeeded, new Set(target.delivered).size]).toEqual([sent, sent]);
  await other.deadLetters(total - sent, 'queue=killed');
  expect((await other.post(`/api/jobs/${job.id}/resume`)).status).toBe(409);
});
