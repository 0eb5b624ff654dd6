import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isPortFree } from '../ports';
import { runCommand } from '../run-command';
import { withFolder, type Account } from './postgres-account';
import { postgresEnvironment, type PostgresPrograms } from './postgres-programs';

/** Not `dlc`: a login's own name comes first on its search path, and that schema is the service's. */
export const POSTGRES_USER = 'postgres';

export interface NewDataFolder {
  programs: PostgresPrograms;
  account: Account;
  password: string;
  lockFd: number;
}

/** Runs initdb unless `dataDir` exists. An interrupted run leaves no half-made data behind. */
export async function ensureDataFolder(dataDir: string, details: NewDataFolder): Promise<void> {
  if (existsSync(dataDir)) return;
  const { programs, account, password, lockFd } = details;
  const draft = `${dataDir}.partial`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  await writeFile(join(draft, 'password'), password, { mode: 0o600 });
  await withFolder(draft, account, ({ fd, path }) =>
    runCommand(
      join(programs.bin, 'initdb'),
      [
        `--pgdata=${path}/data`,
        `--pwfile=${path}/password`,
        `--username=${POSTGRES_USER}`,
        '--auth=scram-sha-256',
        '--encoding=UTF8',
        '--locale=C',
      ],
      {
        ...account,
        cwd: '/',
        env: postgresEnvironment(programs),
        stdio: ['ignore', 'pipe', 'pipe', lockFd, fd],
      },
    ),
  );
  await rename(join(draft, 'data'), dataDir);
  await rm(draft, { recursive: true });
}

/**
 * After a crash or a reboot the recorded pid may be a stranger's, and PostgreSQL would refuse to
 * start. The folder's lock rules out a server of ours, and a free port one started by hand.
 */
export async function removeStalePidFile(dataDir: string): Promise<void> {
  const recorded = await readPidFile(dataDir);
  if (recorded && (!recorded.port || (await isPortFree(recorded.port)))) {
    await rm(join(dataDir, 'postmaster.pid'), { force: true });
  }
}

export async function isReady(dataDir: string, pid: number): Promise<boolean> {
  const recorded = await readPidFile(dataDir);
  return recorded?.pid === pid && recorded.status === 'ready';
}

async function readPidFile(
  dataDir: string,
): Promise<{ pid: number; port: number; status?: string } | undefined> {
  const text = await readFile(join(dataDir, 'postmaster.pid'), 'utf8').catch(() => undefined);
  if (text === undefined) return undefined;
  const lines = text.split('\n');
  return { pid: Number(lines[0]), port: Number(lines[3]), status: lines[7]?.trim() };
}
