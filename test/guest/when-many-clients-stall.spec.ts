import { once } from 'node:events';
import { request, type ClientRequest, type IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

let stage: Stage;
let service: Service;
const requests: ClientRequest[] = [];

function begin(path: string, options: object = {}) {
  const begun = request(service.url + path, { agent: false, ...options });
  requests.push(begun.on('error', () => undefined));
  return begun;
}

/** Asks, and reads nothing of the answer. */
async function stall(path: string) {
  const [answer] = (await once(begin(path).end(), 'response')) as [IncomingMessage];
  return answer.on('error', () => undefined);
}

beforeAll(async () => {
  stage = await Stage.create();
  await (await stage.channel()).assertQueue('dead');
  service = await stage.start(
    { sales: false, collect: [{ queue: 'dead' }] },
    { NODE_OPTIONS: '--max-old-space-size=256' },
  );
});
afterAll(() => stage.close());
afterEach(() => requests.splice(0).forEach((begun) => begun.destroy()));

it('cuts off stalled exports to serve a client that reads, and no cut one looks whole', async () => {
  await Promise.all(range(200).map(() => stage.publish(Buffer.alloc(100_000, 'x '), {}, 'dead')));
  await service.deadLetters(200);
  const stalled = await Promise.all(range(50).map(() => stall('/api/dead-letters/export')));

  const whole = (await service.call('GET', '/api/dead-letters/export')).bytes;
  expect(whole.toString().trim().split('\n')).toHaveLength(200);

  const ends: string[] = [];
  for (const answer of stalled.slice(0, 5)) {
    const bytes = await buffer(answer).catch(() => undefined);
    ends.push(bytes ? (bytes.equals(whole) ? 'whole' : 'short') : 'cut');
  }
  expect(ends).toContain('cut');
  expect(ends).not.toContain('short');
}, 120_000);

it('cuts off stalled uploads that have taken all the room', async () => {
  await service.put('queues/uploads');
  const path = '/api/queues/uploads/messages';
  const body = Buffer.from(JSON.stringify({ messages: [{ body: 'x'.repeat(9_000_000) }] }));
  const stalled = range(12).map(() =>
    begin(path, { method: 'POST', headers: { 'content-length': body.length } }),
  );
  for (const upload of stalled) upload.write(body.subarray(0, -1));
  await Promise.any(stalled.map((upload) => once(upload, 'error')));

  expect((await service.post(path, body)).status).toBe(200);
  await stage.readyBecomes('uploads', 1);
});
