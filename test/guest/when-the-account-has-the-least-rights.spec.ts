import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { eventually } from '../support/eventually';
import { ROOT, runDlc } from '../support/service';
import { Stage } from '../support/stage';

/** The pattern that the manual grants. */
const [, RIGHTS = ''] =
  /^names='(.*)'$/m.exec(readFileSync(join(ROOT, 'docs/guides/shared-brokers.md'), 'utf8')) ?? [];

const [PROTOCOL_HEADER_BYTES, FRAME_HEADER_BYTES, METHOD_FRAME] = [8, 7, 1];
const DECLARATIONS = [0x0028_000a, 0x0032_000a];

let stage: Stage;
beforeAll(async () => (stage = await Stage.create()));
afterAll(() => stage.close());

/**
 * Passes connections on, and notes each exchange and queue that is declared or asked about. From
 * 4.2.6 the broker refuses even the question without a right on the name, and older ones do not.
 */
async function noteNames(url: string, names: Set<string>) {
  const tap = createServer({ noDelay: true }, (client) => {
    const broker = connect({ port: Number(new URL(url).port), host: '127.0.0.1', noDelay: true });
    for (const socket of [client, broker]) socket.on('error', () => undefined);
    client.pipe(broker).pipe(client);
    let [sent, start] = [Buffer.alloc(0), PROTOCOL_HEADER_BYTES];
    client.on('data', (chunk) => {
      sent = Buffer.concat([sent, chunk]);
      while (sent.length >= start + FRAME_HEADER_BYTES) {
        const end = start + FRAME_HEADER_BYTES + sent.readUInt32BE(start + 3) + 1;
        if (sent.length < end) return;
        const payload = sent.subarray(start + FRAME_HEADER_BYTES, end);
        if (sent[start] === METHOD_FRAME && DECLARATIONS.includes(payload.readUInt32BE(0)))
          names.add(payload.toString('utf8', 7, 7 + payload.readUInt8(6)));
        start = end;
      }
    });
  });
  await once(tap.listen(0, '127.0.0.1'), 'listening');
  stage.onClose(() => tap.close());
  return Object.assign(new URL(url), { port: String((tap.address() as AddressInfo).port) }).href;
}

it('retries, dead-letters, pauses and replays, and asks about no other name', async () => {
  const names = new Set<string>();
  const account = await stage.account({ configure: RIGHTS, write: RIGHTS, read: RIGHTS });
  const env = { AMQP_URL: await noteNames(account, names) };
  const target = await stage.dataService();
  const orders = target.queue({}, { retry: { maxAttempts: 3, initialInterval: 50 } });
  const service = await stage.start({ sales: false, queues: { orders } }, env);
  const channel = await stage.channel();
  await channel.assertExchange('shop', 'topic');
  await channel.bindQueue('orders', 'shop', 'order.*');

  target.rule = () => 500;
  channel.publish('shop', 'order.paid', Buffer.from('{}'), { messageId: 'paid' });
  const { id, attempts } = await service.deadLetterOf('paid');
  expect(attempts).toBe(3);

  target.rule = () => 200;
  expect((await service.post('/api/queues/orders/pause')).status).toBe(200);
  await stage.consumersBecome('orders', 0);
  expect((await service.post(`/api/dead-letters/${id}/replay`, {})).status).toBe(200);
  await service.depthsBecome({ state: 'paused', ready: 1, retrying: 0 }, 'orders');
  await service.post('/api/queues/orders/resume');
  await service.deadLetterOf('paid', 'resolved');
  await eventually(() => expect(target.delivered).toEqual(['paid']));

  await service.healthBecomes(200);
  const check = await runDlc(['check'], { cwd: stage.dir, env: { ...stage.env, ...env } });
  expect(check.stdout).toContain('Errors: 0. Risks: 0.');
  expect(service.output).not.toMatch(/ACCESS.REFUSED/);
  expect(names).toContain('orders');
  expect([...names].filter((name) => !new RegExp(RIGHTS).test(name))).toEqual([]);
});
