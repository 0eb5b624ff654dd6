import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { choosePort, LOOPBACK } from '../ports';
import { silent, type Report } from '../report';
import { keepSecret } from '../secret-file';
import { runServer, type ServerControls } from '../server-lifecycle';
import { ServerProcess } from '../server-process';
import { postgresAccount, reachablePrograms, withFolder } from './postgres-account';
import { ensureDataFolder, isReady, POSTGRES_USER, removeStalePidFile } from './postgres-data';
import { findPostgresPrograms, postgresEnvironment } from './postgres-programs';

export interface PostgresOptions {
  /** Holds the data, the password and the log. Made if missing. */
  dir: string;
  /** Used if free. Otherwise, and by default, a spare port is chosen. */
  preferredPort?: number;
  /** Server settings, as in postgresql.conf. */
  settings?: Record<string, string>;
  report?: Report;
}

export interface LocalPostgres extends ServerControls {
  /** Logs a superuser in to the database `postgres`. */
  url: string;
  port: number;
}

/** Starts a private PostgreSQL on loopback, with its default, full durability. */
export async function startPostgres(options: PostgresOptions): Promise<LocalPostgres> {
  const { report = silent } = options;
  const dir = resolve(options.dir);
  const dataDir = join(dir, 'data');
  const found = await findPostgresPrograms(dataDir, report);
  const account = await postgresAccount();
  let password = '';

  const { ports: port, controls } = await runServer<number>({
    name: 'PostgreSQL',
    dir,
    choosePorts: () => choosePort(options.preferredPort),
    async launch(port, { lockFd, adopt }) {
      report(`Starting a private PostgreSQL on port ${port}, with its data in ${dir}`);
      password = await keepSecret(join(dir, 'password'));
      const programs = await reachablePrograms(found, account);
      try {
        await ensureDataFolder(dataDir, { programs, account, password, lockFd });
        await removeStalePidFile(dataDir);
        const server = await withFolder(dataDir, account, ({ fd, path }) =>
          ServerProcess.start(
            {
              ...account,
              name: 'PostgreSQL',
              program: join(programs.bin, 'postgres'),
              args: ['-D', path, ...settingArguments(port, options.settings)],
              cwd: '/',
              env: postgresEnvironment(programs),
              logFile: join(dir, 'postgresql.log'),
              // The "fast" shutdown. SIGTERM would wait for every client to leave.
              stopSignal: 'INT',
              inherit: [lockFd, fd],
              scratch: programs.scratch,
            },
            (pid) => isReady(dataDir, pid),
          ),
        );
        adopt(server);
      } catch (error) {
        if (programs.scratch) await rm(programs.scratch, { recursive: true, force: true });
        throw error;
      }
    },
  });

  const url = `postgres://${POSTGRES_USER}:${password}@${LOOPBACK}:${port}/postgres`;
  return { ...controls, url, port };
}

function settingArguments(port: number, extra: Record<string, string> = {}): string[] {
  const settings = {
    listen_addresses: LOOPBACK,
    port: String(port),
    unix_socket_directories: '',
    // The download leaves out LLVM.
    jit: 'off',
    // The details of an error quote the rows, which are users' messages.
    log_error_verbosity: 'terse',
    ...extra,
  };
  return Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
}
