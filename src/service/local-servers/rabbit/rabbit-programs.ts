import { readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { libraryPath, unpackedPackage, type ServerPackage } from '../package-cache';
import {
  chosenFolder,
  foldersOnPath,
  holds,
  homebrewFolders,
  versionedFolders,
} from '../program-search';
import type { Report } from '../report';

export interface RabbitPrograms {
  server: string;
  ctl: string;
  epmd: string;
  /** What the programs need in order to find Erlang and their libraries. */
  env: NodeJS.ProcessEnv;
}

const RABBIT_PACKAGE: ServerPackage = {
  server: 'RabbitMQ',
  name: 'rabbitmq-server',
  parts: /^(rabbitmq-server$|erlang-)/,
  async relocate(root) {
    await relocateErlang(root);
    await allowSpacesInPath(root);
  },
};

/** Finds RabbitMQ and Erlang on this machine, or downloads them. */
export async function findRabbitPrograms(report: Report): Promise<RabbitPrograms> {
  const chosen = chosenFolder('DLC_RABBITMQ_HOME', 'sbin', 'rabbitmq-server');
  const rabbit = chosen ?? installedRabbit();
  const erlang = chosenFolder('DLC_ERLANG_HOME', 'bin', 'erl') ?? installedErlang();
  if (rabbit && erlang) return programsIn(rabbit, erlang, process.env.LD_LIBRARY_PATH);

  const root = await unpackedPackage(RABBIT_PACKAGE, report);
  const scripts = chosen ?? packagedRabbits(root)[0];
  if (!scripts) throw new Error(`${root} holds no RabbitMQ. Remove it to download it again.`);
  return programsIn(scripts, join(root, 'usr/lib/erlang/bin'), libraryPath(root));
}

function installedRabbit(): string | undefined {
  // Asking for rabbitmq-env passes over the distributions' wrappers, which switch to the system's
  // account and data.
  return [
    ...foldersOnPath('rabbitmq-server'),
    ...packagedRabbits('/'),
    ...homebrewFolders('rabbitmq', 'sbin'),
  ].find((folder) => holds(folder, 'rabbitmq-server', 'rabbitmq-env', 'rabbitmqctl'));
}

function packagedRabbits(root: string): string[] {
  return ['usr/lib', 'usr/lib64'].flatMap((lib) =>
    versionedFolders(join(root, lib, 'rabbitmq/lib'), /^rabbitmq_server-/, 'sbin'),
  );
}

function installedErlang(): string | undefined {
  return [
    ...foldersOnPath('erl'),
    ...foldersOnPath('epmd'),
    ...homebrewFolders('erlang', 'bin'),
  ].find((folder) => holds(folder, 'erl', 'epmd'));
}

function programsIn(rabbit: string, erlang: string, libraries?: string): RabbitPrograms {
  return {
    server: join(rabbit, 'rabbitmq-server'),
    ctl: join(rabbit, 'rabbitmqctl'),
    epmd: join(erlang, 'epmd'),
    env: {
      PATH: [erlang, process.env.PATH ?? '/usr/bin:/bin'].join(delimiter),
      LD_LIBRARY_PATH: libraries,
    },
  };
}

/** Debian's `erl` scripts name /usr/lib/erlang. Makes them look beside themselves. */
async function relocateErlang(root: string): Promise<void> {
  const erlang = join(root, 'usr/lib/erlang');
  const scripts = [
    { folder: join(erlang, 'bin'), up: '..' },
    ...versionedFolders(erlang, /^erts-/, 'bin').map((folder) => ({ folder, up: '../..' })),
  ];
  for (const { folder, up } of scripts) {
    const path = join(folder, 'erl');
    const script = (await readFile(path, 'utf8'))
      .replace(/^(\s*)ROOTDIR=.*$/gm, `$1ROOTDIR="$$(cd "$$(dirname "$$0")/${up}" && pwd)"`)
      .replace(/^BINDIR=(\$ROOTDIR\S+)$/m, 'BINDIR="$1"');
    await writeFile(path, script);
  }
}

/** rabbitmq-env leaves its own path unquoted, and a home folder's name may have a space. */
async function allowSpacesInPath(root: string): Promise<void> {
  for (const folder of packagedRabbits(root)) {
    const path = join(folder, 'rabbitmq-env');
    const unquoted = /(?<=dirname )\$SCRIPT_PATH|(?<=^\. )\$\S+|(?<=local path=)\$1/gm;
    await writeFile(path, (await readFile(path, 'utf8')).replace(unquoted, '"$&"'));
  }
}
