import { randomBytes, randomInt } from 'node:crypto';
import { closeSync, constants, openSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runCommand } from './run-command';

export interface FolderLock {
  /** A child that inherits this descriptor holds the lock for as long as it lives. */
  fd: number;
  release(): void;
}

/**
 * Takes the lock `name` in `dir`, or gives undefined if it is still held after `patienceMs`.
 *
 * Node has no flock, and pid files lie after a reboot or across containers. So a claim is a named
 * pipe that its holder keeps open: the kernel knows whether a pipe has a reader, and forgets it
 * however the reader dies. Each contender shows its claim before looking for others, so two can
 * both step back but never both win.
 */
export async function lockFolder(
  dir: string,
  name: string,
  patienceMs: number,
): Promise<FolderLock | undefined> {
  const claims = join(dir, 'locks', name);
  await mkdir(claims, { recursive: true, mode: 0o700 });
  const deadline = Date.now() + patienceMs;
  do {
    const id = randomBytes(8).toString('hex');
    const lock = await showClaim(claims, id);
    if (!(await hasRival(claims, id))) return lock;
    lock.release();
    await sleep(randomInt(20, 200));
  } while (Date.now() < deadline);
  return undefined;
}

async function showClaim(claims: string, id: string): Promise<FolderLock> {
  // Opened before it is shown, or a rival would sweep it away as dead.
  const draft = join(claims, '..', `${id}.new`);
  await runCommand('mkfifo', ['-m', '600', draft]);
  const fd = openSync(draft, constants.O_RDONLY | constants.O_NONBLOCK);
  await rename(draft, join(claims, id));
  return { fd, release: () => closeSync(fd) };
}

async function hasRival(claims: string, ownId: string): Promise<boolean> {
  for (const id of await readdir(claims)) {
    if (id === ownId) continue;
    if (isHeld(join(claims, id))) return true;
    await rm(join(claims, id), { force: true });
  }
  return false;
}

function isHeld(claim: string): boolean {
  try {
    closeSync(openSync(claim, constants.O_WRONLY | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code !== 'ENXIO' && code !== 'ENOENT';
  }
}
