import { readFile } from 'node:fs/promises';
import { CliError, EXIT } from './exit';

export function readBytes(path: string): Promise<Buffer> {
  return readFile(path).catch((error: unknown) => {
    throw new CliError(`Cannot read ${path}: ${(error as Error).message}`, EXIT.usage);
  });
}

/** Drops a byte order mark. Windows PowerShell and Notepad may save UTF-16, which has one. */
export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new CliError(`${path} is not text. Save it as UTF-8`, EXIT.usage);
  }
}
