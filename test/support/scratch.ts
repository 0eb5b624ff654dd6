import { chmodSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Open to others, since under root PostgreSQL runs as another user. */
export function scratchFolder() {
  const dir = mkdtempSync(join(tmpdir(), 'dlc-test-'));
  chmodSync(dir, 0o755);
  return dir;
}
