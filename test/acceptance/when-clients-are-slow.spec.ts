import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Service } from '../support/service';
import { range, Stage } from '../support/stage';

let stage: Stage;
let service: Service;

beforeAll(async () => {
  stage = await Stage.create();
  await (await stage.channel()).assertQueue('dead');
  service = await stage.start({ sales: false, collect: [{ queue: 'dead' }] });
});
afterAll(() => stage.close());

it('exports for one client while others have stopped reading, and for those when they go on', async () => {
  const body = Buffer.alloc(500_000, 'x ');
  await Promise.all(range(24).map(() => stage.publish(body, {}, 'dead')));
  await service.deadLetters(24);
  const stalled = await Promise.all(
    range(4).map(async () => {
      const asking = request(`${service.url}/api/dead-letters/export`, { agent: false }).end();
      return (await once(asking, 'response'))[0] as IncomingMessage;
    }),
  );

  const whole: string = await service.get('/api/dead-letters/export');
  expect(whole.trim().split('\n')).toHaveLength(24);
  for (const answer of stalled) expect((await text(answer)) === whole).toBe(true);
});

it('takes a large upload while others trickle', async () => {
  await service.put('queues/uploads');
  const body = Buffer.from(JSON.stringify({ messages: [{ body: 'x'.repeat(3_000_000) }] }));
  const trickling = range(4).map(() =>
    request(`${service.url}/api/queues/uploads/messages`, {
      method: 'POST',
      agent: false,
      headers: { 'content-length': body.length },
    }),
  );
  for (const upload of trickling)
    await new Promise((resolve) => upload.write(body.subarray(0, -1), resolve));

  expect((await service.post('/api/queues/uploads/messages', body)).status).toBe(200);
  for (const upload of trickling)
    expect((await once(upload.end(body.subarray(-1)), 'response'))[0].statusCode).toBe(200);
});
