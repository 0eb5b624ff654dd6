import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, readFile, rename, writeFile } from 'node:fs/promises';

/** Reads a secret that only its owner may see, and generates it the first time. */
export async function keepSecret(path: string): Promise<string> {
  if (!existsSync(path)) {
    // A crash must not leave half a password in front of data that needs the whole one.
    const draft = `${path}.new`;
    await writeFile(draft, randomBytes(16).toString('hex'), { mode: 0o600, flush: true });
    await rename(draft, path);
  }
  await chmod(path, 0o600);
  return (await readFile(path, 'utf8')).trim();
}
