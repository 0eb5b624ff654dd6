import { chownSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { startPostgres, startRabbit } from '../../src/service/local-servers';
import { choosePort } from '../../src/service/local-servers/ports';
import { eventually } from '../support/eventually';
import { scratchFolder } from '../support/scratch';
import { runDlc } from '../support/service';
import { Stage } from '../support/stage';

const dir = scratchFolder();
const [ca, certificate, key] = [
  join(dir, 'ca.pem'),
  join(dir, 'server.pem'),
  join(dir, 'server.key'),
];
let stage: Stage;
let tlsPort: number;

beforeAll(async () => {
  const options = { keyType: 'ec', algorithm: 'sha256' } as const;
  const authority = await generate([{ name: 'commonName', value: 'Test authority' }], {
    ...options,
    extensions: [{ name: 'basicConstraints', cA: true }],
  });
  const server = await generate([{ name: 'commonName', value: 'localhost' }], {
    ...options,
    ca: { key: authority.private, cert: authority.cert },
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'localhost' }] }],
  });
  writeFileSync(ca, authority.cert);
  writeFileSync(certificate, server.cert);
  writeFileSync(key, server.private, { mode: 0o600 });

  tlsPort = await choosePort();
  const [rabbit, postgres] = await Promise.all([
    startRabbit({
      dir: join(dir, 'rabbitmq'),
      config: [
        `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
        `ssl_options.certfile = ${certificate}`,
        `ssl_options.keyfile = ${key}`,
        'ssl_options.verify = verify_none',
        'ssl_options.fail_if_no_peer_cert = false',
      ].join('\n'),
    }),
    startPostgres({ dir: join(dir, 'postgresql') }),
  ]);
  stage = await Stage.create({ rabbit, postgres });
  stage.onClose(() => Promise.all([rabbit.kill(), postgres.kill()]));

  // PostgreSQL takes only a key that belongs to the user it runs as.
  const { uid, gid } = statSync(join(dir, 'postgresql/data'));
  chownSync(key, uid, gid);
  for (const setting of [
    `ssl_cert_file = '${certificate}'`,
    `ssl_key_file = '${key}'`,
    'ssl = on',
  ]) {
    await stage.adminSql(`ALTER SYSTEM SET ${setting}`);
  }
  await stage.adminSql('SELECT pg_reload_conf()');
  await eventually(async () => expect(await stage.adminSql('SHOW ssl')).toEqual([{ ssl: 'on' }]));
});
afterAll(async () => {
  await stage.close();
  rmSync(dir, { recursive: true });
});

function urls(host: string, trusted: boolean) {
  return {
    AMQP_URL:
      stage.amqpUrl.replace(/^amqp(.*@)[^/]+/, `amqps$1${host}:${tlsPort}`) +
      (trusted ? `?cacertfile=${ca}` : ''),
    DATABASE_URL: `${stage.databaseUrl.replace('@127.0.0.1', `@${host}`)}?sslmode=require${trusted ? `&sslrootcert=${ca}` : ''}`,
  };
}

it('stores a sale over TLS to both, on a vhost', async () => {
  const service = await stage.start({}, urls('localhost', true));
  await stage.expectNextSaleStored();

  const sessions =
    "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'dead-letter-channel'";
  expect(await stage.sql(sessions)).toEqual([{ ssl: true }]);
  expect(service.output).not.toMatch(/warn/i);
});

it.each([
  ['signed by a stranger', 'localhost', false, /unable to verify/g],
  ['made out to another host', '127.0.0.1', true, /does not match certificate/g],
])('refuses a certificate %s', async (_, host, trusted, error) => {
  const { code, stdout } = await runDlc(['check'], { cwd: stage.dir, env: urls(host, trusted) });
  expect([code, stdout.match(error)?.length]).toEqual([1, 2]);
});
