import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { downloadPackages, type DebianPackage } from './apt-download';
import { lockFolder } from './folder-lock';
import { installAdvice, type ServerName } from './install-advice';
import { foldersOnPath, versionedFolders } from './program-search';
import type { Report } from './report';
import { runCommand } from './run-command';

const DOWNLOAD_PATIENCE_MS = 30 * 60_000;

export interface ServerPackage extends DebianPackage {
  server: ServerName;
  /** Adapts freshly unpacked files to running outside /usr. */
  relocate?: (root: string) => Promise<void>;
}

/** Gives the folder where a server's Debian packages lie unpacked, fetching them the first time. */
export async function unpackedPackage(wanted: ServerPackage, report: Report): Promise<string> {
  const release = debianRelease();
  if (!release) {
    throw new Error(`${wanted.server} is not installed. ${installAdvice(wanted.server)}`);
  }
  const cache = join(cacheFolder(), `${release}-${process.arch}`);
  const root = join(cache, wanted.name);
  if (existsSync(root)) return root;

  report(`${wanted.server} is not installed. Downloading it, once, into ${root}`);
  const lock = await lockFolder(cache, wanted.name, DOWNLOAD_PATIENCE_MS);
  if (!lock) throw new Error(`Another process is still downloading into ${root}.`);
  try {
    if (!existsSync(root)) await fetchInto(root, wanted, report);
    return root;
  } catch (error) {
    const reason = (error as Error).message;
    const advice = installAdvice(wanted.server);
    throw new Error(`Could not download ${wanted.server}: ${reason}\n${advice}`, { cause: error });
  } finally {
    lock.release();
  }
}

/** Lets unpacked programs find the shared libraries that were unpacked with them. */
export function libraryPath(root: string): string {
  return ['usr/lib', 'lib']
    .flatMap((parent) => [
      ...versionedFolders(join(root, parent), /-linux-gnu/, ''),
      join(root, parent),
    ])
    .join(delimiter);
}

async function fetchInto(root: string, wanted: ServerPackage, report: Report): Promise<void> {
  const work = `${root}.partial`;
  const draft = join(work, 'root');
  await rm(work, { recursive: true, force: true });
  await mkdir(draft, { recursive: true });
  try {
    const files = await downloadPackages(wanted, work, report);
    report(`  unpacking ${files.length} packages`);
    for (const file of files) await runCommand('dpkg', ['-x', file, draft]);
    await wanted.relocate?.(draft);
    // The folder appears whole or not at all, so its presence is proof enough.
    await rename(draft, root);
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}

function cacheFolder(): string {
  const { DLC_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  if (DLC_CACHE_DIR) return resolve(DLC_CACHE_DIR);
  return resolve(XDG_CACHE_HOME || join(homedir(), '.cache'), 'dead-letter-channel');
}

/** Such as `debian-12`; undefined outside Debian, Ubuntu and their derivatives. */
function debianRelease(): string | undefined {
  if (!existsSync('/etc/debian_version') || foldersOnPath('apt-get').length === 0) return undefined;
  const fields = readFileSync('/etc/os-release', 'utf8');
  const field = (name: string): string | undefined =>
    new RegExp(`^${name}="?([\\w.-]+)`, 'm').exec(fields)?.[1];
  return `${field('ID') ?? 'debian'}-${field('VERSION_ID') ?? 'rolling'}`;
}
