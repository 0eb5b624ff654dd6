import { eventually } from '../support/eventually';
import { once } from 'node:events';
import { request } from 'node:http';
import type { Service } from '../support/service';
import { sale, Stage } from '../support/stage';

let stage: Stage;
let service: Service;
beforeAll(async () => (stage = await Stage.create()));
afterAll(() => stage.close());

describe('on loopback with no token', () => {
  beforeAll(async () => (service = await stage.start()));

  it.each([
    { origin: 'https://shop.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { host: 'rebound.example:8081' },
    { host: '127.0.0.1.example' },
    { 'sec-fetch-site': 'cross-site' },
  ])('a request with %j is refused', async (headers) => {
    expect((await service.post('/db-service', sale('forged'), headers)).status).toBe(403);
    expect((await service.call('GET', '/api/dead-letters', { headers })).status).toBe(403);
    await stage.rows(0, 'forged');
  });

  it("the service's own pages may call it", async () => {
    const headers = {
      origin: service.url,
      'sec-fetch-site': 'same-origin',
      'content-type': 'json',
    };
    expect((await service.post('/db-service', sale('own'), headers)).status).toBe(200);
  });
});

describe('with tokens', () => {
  beforeAll(async () => {
    const tokens = ['client', 'viewer'].map((role) => ({
      name: `a ${role}`,
      role,
      token: `\${PREFIX}-${role}`,
    }));
    service = await stage.start(
      { access: { tokens } },
      { DLC_TOKEN: 'secret-operator', PREFIX: 'secret' },
    );
  });

  it.each([
    ['GET', '/health', { none: 200, wrong: 200, client: 200, viewer: 200, operator: 200 }],
    ['POST', '/db-service', { none: 401, wrong: 401, client: 400, viewer: 403, operator: 400 }],
    [
      'GET',
      '/api/dead-letters',
      { none: 401, wrong: 401, client: 403, viewer: 200, operator: 200 },
    ],
    [
      'POST',
      '/api/dead-letters/1/replay',
      { none: 401, wrong: 401, client: 403, viewer: 403, operator: 404 },
    ],
  ])('%s %s answers each role as it should', async (method, path, expected) => {
    for (const [who, status] of Object.entries(expected)) {
      const authorization = who === 'none' ? undefined : `Bearer secret-${who}`;
      // A server that is slow to answer makes a 503, whoever asks.
      const answer = await eventually(async () => {
        const latest = await service.call(method, path, { headers: { authorization } });
        expect(latest.status).not.toBe(503);
        return latest;
      });
      expect([who, answer.status]).toEqual([who, status]);
    }
  });

  it('a stranger is refused before sending a body', async () => {
    const upload = request(`${service.url}/api/queues/any/messages`, {
      method: 'POST',
      headers: { 'content-length': 30_000_000 },
    });
    upload.flushHeaders();
    const [{ statusCode, headers }] = await once(upload, 'response');
    upload.destroy();
    expect([statusCode, headers['www-authenticate']]).toEqual([401, 'Bearer']);
  });

  it('no token or password is in the output', () => {
    for (const secret of [
      'secret-',
      new URL(stage.amqpUrl).password,
      new URL(stage.databaseUrl).password,
    ]) {
      expect(service.output).not.toContain(secret);
    }
  });
});
