import { rm } from 'node:fs/promises';
import { startPostgres, startRabbit } from '../../src/service/local-servers';
import { scratchFolder } from './scratch';

/**
 * One broker and one database server for the run. Each stage gets a vhost and a database on them.
 * A run that is given `TEST_SERVERS` uses those, and saves the time that starting them takes.
 */
export default async function startSharedServers() {
  if (process.env.TEST_SERVERS) return;
  const dir = scratchFolder();
  const report = (line: string) => console.error(line);
  const [rabbit, postgres] = await Promise.all([
    startRabbit({ dir: `${dir}/rabbitmq`, report }),
    startPostgres({ dir: `${dir}/postgresql`, settings: { max_connections: '300' }, report }),
  ]);
  process.env.TEST_SERVERS = JSON.stringify({ rabbit, postgres });
  Object.assign(globalThis, {
    async stopSharedServers() {
      await Promise.all([rabbit.kill(), postgres.stop()]);
      await rm(dir, { recursive: true, force: true });
    },
  });
}
