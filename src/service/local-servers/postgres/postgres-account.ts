import { closeSync, openSync } from 'node:fs';
import { mkdtemp, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { runCommand } from '../run-command';
import type { PostgresPrograms } from './postgres-programs';

// PostgreSQL refuses to run as root, so under root it runs as `nobody`. This file lets that account
// reach its data and programs even below a 0700 /root, and loosens nothing that is already there.

/** Empty when PostgreSQL runs as the current user. */
export interface Account {
  uid?: number;
  gid?: number;
}

export interface OpenFolder {
  /** To be inherited as descriptor 4. */
  fd: number;
  /** The folder's path as the child sees it. */
  path: string;
}

export async function postgresAccount(): Promise<Account> {
  if (process.getuid?.() !== 0) return {};
  const id = async (flag: string): Promise<number> =>
    Number(await runCommand('id', [flag, 'nobody']));
  return { uid: await id('-u'), gid: await id('-g') };
}

/** Gives `folder` to the account, and to `use` a way in that does not pass through its parents. */
export async function withFolder<T>(
  folder: string,
  { uid, gid }: Account,
  use: (open: OpenFolder) => Promise<T>,
): Promise<T> {
  if (uid !== undefined && (await stat(folder)).uid !== uid) {
    await runCommand('chown', ['-R', `${uid}:${String(gid)}`, folder]);
  }
  const fd = openSync(folder, 'r');
  try {
    const throughDescriptor = uid !== undefined && process.platform === 'linux';
    return await use({ fd, path: throughDescriptor ? '/proc/self/fd/4' : folder });
  } finally {
    closeSync(fd);
  }
}

/**
 * PostgreSQL resolves its own real path, so a descriptor will not do for the programs. Downloaded
 * ones that are out of reach are copied to a temporary folder, `scratch`, for the run.
 */
export async function reachablePrograms(
  programs: PostgresPrograms,
  account: Account,
): Promise<PostgresPrograms & { scratch?: string }> {
  if (account.uid === undefined || (await canRun(programs.bin, account))) return programs;
  if (!programs.unpackedRoot) {
    throw new Error(
      `PostgreSQL will not run as root, and the account "nobody" cannot reach ${programs.bin}. ` +
        'Run as an ordinary user, or point DLC_POSTGRES_HOME at a copy that all can read.',
    );
  }
  const scratch = await mkdtemp(join(tmpdir(), 'dlc-postgresql-'));
  await runCommand('cp', ['-a', `${programs.unpackedRoot}/.`, scratch]);
  // The watchdog, which removes the copy, runs as the account too.
  await runCommand('chown', ['-R', String(account.uid), scratch]);
  const bin = join(scratch, relative(programs.unpackedRoot, programs.bin));
  return { bin, unpackedRoot: scratch, scratch };
}

function canRun(bin: string, account: Account): Promise<boolean> {
  const args = ['-c', 'test -x "$0"', join(bin, 'postgres')];
  return runCommand('/bin/sh', args, { ...account, cwd: '/' }).then(
    () => true,
    () => false,
  );
}
