import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Report } from './report';
import { runCommand } from './run-command';

export interface DebianPackage {
  name: string;
  /** The dependencies that are part of the server, and are taken even if the machine has them. */
  parts: RegExp;
}

// The C library must be the machine's own. The rest serve Debian's admin scripts and
// PostgreSQL's JIT compiler, which are not used, and would triple the download.
const UNWANTED_LIBRARY = /^lib(c6|c-|llvm|z3|perl|python)|-perl$/;

/**
 * Downloads a package, its parts and the shared libraries that this machine lacks into `work`, and
 * gives the files. apt checks the signatures; it needs no root as all its state is in `work`.
 */
export async function downloadPackages(
  wanted: DebianPackage,
  work: string,
  report: Report,
): Promise<string[]> {
  const downloads = join(work, 'downloads');
  for (const folder of ['downloads', 'lists/partial', 'cache/archives/partial']) {
    await mkdir(join(work, folder), { recursive: true });
  }
  const env = { ...process.env, LC_ALL: 'C' };
  const config = await writeAptConfig(work);
  const apt = (args: string[], onLine?: Report): Promise<string> =>
    runCommand('apt-get', ['-q', '-c', config, ...args], { cwd: downloads, env }, onLine);

  report('  reading the package lists');
  // One broken third-party source fails the update, yet leaves the lists that matter.
  const updateFailure = await apt(['update', '--error-on=any']).then(
    () => undefined,
    (error: unknown) => error as Error,
  );
  const plan = await apt(['install', '--simulate', '--no-install-recommends', wanted.name]).catch(
    (error: unknown) => Promise.reject(updateFailure ?? (error as Error)),
  );

  const installed = await installedPackages();
  const isMissingLibrary = (name: string): boolean =>
    name.startsWith('lib') && !UNWANTED_LIBRARY.test(name) && !installed.has(name);
  const names = (plan.match(/(?<=^Inst )\S+/gm) ?? []).filter(
    (name) => wanted.parts.test(name) || isMissingLibrary(name),
  );

  await apt(['download', ...names], (line) => {
    // Matched piece by piece, since the mirror's address may hold a login.
    const [, number, name, size] = /^Get:(\d+) .* (\S+) \S+ \S+ \[(.+)\]$/.exec(line) ?? [];
    if (number && name && size) report(`  ${number}/${names.length} ${name} (${size})`);
  });
  return (await readdir(downloads)).map((file) => join(downloads, file));
}

async function writeAptConfig(work: string): Promise<string> {
  const path = join(work, 'apt.conf');
  // With an empty status apt lists every dependency, whatever is installed.
  await writeFile(join(work, 'status'), '');
  const lines = [
    `Dir::State::Lists "${work}/lists";`,
    `Dir::State::status "${work}/status";`,
    `Dir::State::extended_states "${work}/extended_states";`,
    `Dir::Cache "${work}/cache";`,
    `Dir::Log "${work}";`,
    'Acquire::Languages "none";',
    'Acquire::Retries "3";',
    // The machine's hooks would refresh or clean the system's own caches.
    '#clear APT::Update::Pre-Invoke;',
    '#clear APT::Update::Post-Invoke;',
    '#clear APT::Update::Post-Invoke-Success;',
    '#clear APT::Update::Post-Invoke-Stats;',
  ];
  await writeFile(path, `${lines.join('\n')}\n`);
  return path;
}

async function installedPackages(): Promise<Set<string>> {
  const architecture = (await runCommand('dpkg', ['--print-architecture'])).trim();
  const format = '${Package} ${Architecture} ${db:Status-Status}\\n';
  const listing = await runCommand('dpkg-query', ['--show', '--showformat', format]);
  const native = new RegExp(`^\\S+(?= (${architecture}|all) installed$)`, 'gm');
  return new Set(listing.match(native));
}
