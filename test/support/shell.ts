import { execFile } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from './service';

/** A user's terminal in a built clone, free of this checkout's `dlc.yaml` and `.dlc`. */
export class Shell {
  readonly env: NodeJS.ProcessEnv;

  constructor(
    readonly dir: string,
    env: NodeJS.ProcessEnv = {},
  ) {
    for (const name of ['package.json', 'examples']) {
      cpSync(join(ROOT, name), join(dir, name), { recursive: true });
    }
    for (const name of ['dist', 'node_modules']) symlinkSync(join(ROOT, name), join(dir, name));
    this.env = {
      PATH: process.env.PATH,
      HOME: process.env.HOME,
      npm_config_cache: join(dir, '.npm'),
      npm_config_offline: 'true',
      npm_config_update_notifier: 'false',
      // Skips `prestart`, which could rebuild under the other tests.
      npm_config_ignore_scripts: 'true',
      ...env,
    };
  }

  /** Gives what the commands print, and throws if one fails. */
  async run(commands: string) {
    const { dir: cwd, env } = this;
    return (await promisify(execFile)('sh', ['-ec', commands], { cwd, env })).stdout;
  }
}
