import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';

const HOMEBREW_PREFIXES = ['/opt/homebrew', '/usr/local', '/home/linuxbrew/.linuxbrew'];

/** The folders on PATH that hold `program`, with links followed to where it really lives. */
export function foldersOnPath(program: string): string[] {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => resolve(folder, program))
    .filter((path) => existsSync(path))
    .map((path) => dirname(realpathSync(path)));
}

/** `parent/<match>/child` for each entry of `parent` that matches, highest version first. */
export function versionedFolders(parent: string, pattern: RegExp, child: string): string[] {
  if (!existsSync(parent)) return [];
  return readdirSync(parent)
    .filter((name) => pattern.test(name))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(parent, name, child));
}

/** Homebrew keeps versioned formulae, such as postgresql@17, off PATH. */
export function homebrewFolders(formula: string, child: string): string[] {
  const pattern = new RegExp(`^${formula}(@\\d+)?$`);
  return HOMEBREW_PREFIXES.flatMap((prefix) =>
    versionedFolders(join(prefix, 'opt'), pattern, child),
  );
}

export function holds(folder: string, ...programs: string[]): boolean {
  return programs.every((program) => existsSync(join(folder, program)));
}

/** The folder that an environment variable points at. A wrong setting is never passed over. */
export function chosenFolder(variable: string, child: string, program: string): string | undefined {
  const home = process.env[variable];
  if (!home) return undefined;
  const folder = resolve(home, child);
  if (holds(folder, program)) return folder;
  throw new Error(`${variable} is set, but there is no ${join(folder, program)}.`);
}
