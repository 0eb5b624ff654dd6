import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { libraryPath, unpackedPackage, type ServerPackage } from '../package-cache';
import {
  chosenFolder,
  foldersOnPath,
  holds,
  homebrewFolders,
  versionedFolders,
} from '../program-search';
import type { Report } from '../report';
import { runCommand } from '../run-command';

export interface PostgresPrograms {
  bin: string;
  /** The folder that the programs were unpacked into, if they were downloaded. */
  unpackedRoot?: string;
}

const POSTGRES_PACKAGE: ServerPackage = {
  server: 'PostgreSQL',
  name: 'postgresql',
  parts: /^(postgresql-(client-)?\d+|libpq5)$/,
};

/** Finds, or downloads, a PostgreSQL that can read `dataDir`. Any will do for a new folder. */
export async function findPostgresPrograms(
  dataDir: string,
  report: Report,
): Promise<PostgresPrograms> {
  const candidates = await availablePrograms(report);
  const versionFile = join(dataDir, 'PG_VERSION');
  const needed = existsSync(versionFile) ? (await readFile(versionFile, 'utf8')).trim() : undefined;

  const found = new Set<string>();
  for (const programs of candidates) {
    if (needed === undefined) return programs;
    const version = await majorVersion(programs);
    if (version === needed) return programs;
    found.add(version);
  }
  throw new Error(
    `The data in ${dataDir} was made by PostgreSQL ${String(needed)}, which PostgreSQL ` +
      `${[...found].join(' or ')} cannot read. Install that version or point DLC_POSTGRES_HOME ` +
      'at it; or move the folder away to start with an empty database.',
  );
}

export function postgresEnvironment({ unpackedRoot }: PostgresPrograms): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    LC_ALL: 'C',
    LD_LIBRARY_PATH: unpackedRoot ? libraryPath(unpackedRoot) : process.env.LD_LIBRARY_PATH,
  };
}

async function availablePrograms(report: Report): Promise<PostgresPrograms[]> {
  const chosen = chosenFolder('DLC_POSTGRES_HOME', 'bin', 'postgres');
  if (chosen) return [{ bin: chosen }];

  const installed = [
    ...foldersOnPath('postgres'),
    ...debianFolders('/'),
    ...versionedFolders('/usr', /^pgsql-\d+$/, 'bin'),
    ...homebrewFolders('postgresql', 'bin'),
  ].filter(holdsServer);
  if (installed.length > 0) return installed.map((bin) => ({ bin }));

  const unpackedRoot = await unpackedPackage(POSTGRES_PACKAGE, report);
  const bin = debianFolders(unpackedRoot).find(holdsServer);
  if (!bin) throw new Error(`${unpackedRoot} holds no PostgreSQL. Remove it to download it again.`);
  return [{ bin, unpackedRoot }];
}

function debianFolders(root: string): string[] {
  return versionedFolders(join(root, 'usr/lib/postgresql'), /^\d+$/, 'bin');
}

function holdsServer(folder: string): boolean {
  return holds(folder, 'postgres', 'initdb');
}

async function majorVersion(programs: PostgresPrograms): Promise<string> {
  const env = postgresEnvironment(programs);
  const banner = await runCommand(join(programs.bin, 'postgres'), ['--version'], { env });
  return /\d+/.exec(banner)?.[0] ?? banner.trim();
}
