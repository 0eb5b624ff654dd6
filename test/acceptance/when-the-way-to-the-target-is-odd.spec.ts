import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { connect, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import type { DataService } from '../support/data-service';
import { eventually } from '../support/eventually';
import type { Service } from '../support/service';
import { Stage } from '../support/stage';

const LOGIN = `Basic ${btoa('ann:p@ss')}`;

let stage: Stage;
let service: Service;
let target: DataService;
let behindProxy: DataService;
let securePort: number;
let opensTunnels = true;
const proxied: string[] = [];
const postedSecurely: unknown[] = [];

async function listen(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  stage.onClose(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** It answers plain requests by itself, and tunnels to the secure target only. */
function createProxy() {
  return createServer(({ url, headers }, response) => {
    proxied.push(`${url} ${headers.host} ${headers['proxy-authorization']}`);
    response.end();
  }).on('connect', ({ url, headers }, client) => {
    proxied.push(`${url} ${headers['proxy-authorization']}`);
    client.on('error', () => undefined);
    if (!opensTunnels) return void client.end('HTTP/1.1 400 Bad Request\r\n\r\n');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(securePort, '127.0.0.1').on('error', () => undefined)).pipe(client);
  });
}

beforeAll(async () => {
  stage = await Stage.create();
  [target, behindProxy] = [await stage.dataService(), await stage.dataService()];
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'localhost' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'localhost' }] }],
  });
  writeFileSync(join(stage.dir, 'ca.pem'), cert);
  securePort = await listen(
    createSecureServer({ cert, key }, ({ headers }, response) => {
      postedSecurely.push(headers);
      response.end();
    }),
  );
  const proxy = `http://ann:p%40ss@127.0.0.1:${await listen(createProxy())}`;
  service = await stage.start(
    {
      sales: false,
      queues: {
        direct: target.queue(),
        hasty: target.queue({ timeout: '300ms', statuses: { 409: 'ack' } }),
        plain: behindProxy.queue(),
        secure: target.queue({ url: `https://localhost:${securePort}/` }),
      },
    },
    {
      HTTP_PROXY: proxy,
      HTTPS_PROXY: proxy,
      NO_PROXY: new URL(target.url).host,
      NODE_EXTRA_CA_CERTS: join(stage.dir, 'ca.pem'),
    },
  );
});
afterAll(() => stage.close());
afterEach(() => target.reset());

it('posts once, with a User-Agent, to a target that sends 100 Continue unasked', async () => {
  target.rule = (_, response) => {
    response.writeContinue();
    response.writeProcessing();
    response.writeContinue();
    return 200;
  };
  for (const [index, messageId] of ['first', 'second'].entries()) {
    await stage.publish('{}', { messageId }, 'direct');
    await eventually(() => expect(target.delivered).toHaveLength(index + 1));
    await service.drained('direct');
  }
  expect(target.delivered).toEqual(['first', 'second']);
  expect(target.requests[0]!.headers['user-agent']).toBe('dead-letter-channel');
  expect(proxied).toEqual([]);
});

it('hands a plain request to the proxy', async () => {
  await stage.publish('{}', {}, 'plain');
  const { href, host } = new URL(behindProxy.url);
  await eventually(() => expect(proxied).toContain(`${href} ${host} ${LOGIN}`));
  expect(behindProxy.requests).toEqual([]);
});

it('tunnels to an HTTPS target, and holds while the proxy refuses', async () => {
  opensTunnels = false;
  await stage.publish('{}', { messageId: 'tunnelled' }, 'secure');
  await service.depthsBecome({ state: 'holding' }, 'secure');

  opensTunnels = true;
  await eventually(() =>
    expect(postedSecurely).toMatchObject([{ 'idempotency-key': 'tunnelled' }]),
  );
  expect(postedSecurely[0]).not.toHaveProperty('proxy-authorization');
  expect(proxied).toContain(`localhost:${securePort} ${LOGIN}`);
});

it('tries again after a 409 that follows its own time-out, even if 409 means ack', async () => {
  const answers = [undefined, 409, 409, 409, 409, 409, 200];
  target.rule = () => answers.shift();
  await stage.publish('{}', { messageId: 'slow' }, 'hasty');
  await eventually(() => expect(target.delivered).toEqual(['slow']));
});

it('waits for as long as the Retry-After of a 500 asks', async () => {
  target.rule = (_, response) =>
    target.requests.length > 1 ? 200 : void response.writeHead(500, { 'retry-after': '2' }).end();
  await stage.publish('{}', { messageId: 'later' }, 'direct');

  await eventually(() => expect(target.delivered).toEqual(['later']));
  expect(target.requests[1]!.at - target.requests[0]!.at).toBeGreaterThanOrEqual(1990);
});
