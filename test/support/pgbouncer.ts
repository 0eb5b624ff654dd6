import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { choosePort } from '../../src/service/local-servers/ports';
import { eventually } from './eventually';
import type { Stage } from './stage';

/** The user `nobody`. PgBouncer refuses to run as root. */
const NOBODY = 65534;

/**
 * A real PgBouncer from the `PATH`, on loopback, in front of the stage's database. Gives its URL,
 * in which the database has another name than on the server.
 */
export async function startPgBouncer(stage: Stage, settings: Record<string, string | number>) {
  const { port: serverPort, username, password } = new URL(stage.databaseUrl);
  const port = await choosePort();
  const [users, config] = [join(stage.dir, 'users.txt'), join(stage.dir, 'pgbouncer.ini')];
  writeFileSync(users, `"${username}" "${password}"\n`);
  writeFileSync(
    config,
    [
      '[databases]',
      `pooled = host=127.0.0.1 port=${serverPort} dbname=${stage.name}`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
      `listen_port = ${port}`,
      'unix_socket_dir =',
      'auth_type = scram-sha-256',
      `auth_file = ${users}`,
      ...Object.entries(settings).map(([name, value]) => `${name} = ${value}`),
    ].join('\n'),
  );

  const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const child = spawn('pgbouncer', [config], account);
  await once(child, 'spawn');
  const closed = once(child, 'close');
  stage.onClose(() => (child.kill('SIGKILL'), closed));
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (log += text));
  await eventually(() => expect(log).toContain('process up'));
  return `postgres://${username}:${password}@127.0.0.1:${port}/pooled`;
}
