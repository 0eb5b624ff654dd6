import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ROOT } from '../support/service';
import type { Stage } from '../support/stage';

/** The commit of version 0.1.0. */
const RELEASE = '0ccd274';

/** Starts the released version, which is built from the history the first time. */
export async function startRelease(stage: Stage, config: object, env?: NodeJS.ProcessEnv) {
  const folder = execFileSync(join(ROOT, 'scripts/build-release.sh'), [RELEASE], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  }).trim();
  const service = stage.launch(config, env, [join(folder, 'dist/main.js'), 'serve']);
  await (await service.listening()).healthBecomes(200);
  return service;
}
