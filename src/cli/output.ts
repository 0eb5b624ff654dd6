import { once } from 'node:events';
import { closeSync, lstatSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { CliError } from './exit';
import { printable } from './terminal';

type Chunks = AsyncIterable<Buffer | string> | Iterable<Buffer>;

/** Writes bytes as they are to a file or a pipe, and escaped to a terminal. */
export async function writeOutput(chunks: Chunks, path?: string): Promise<void> {
  if (path !== undefined && path !== '-') return writeFile(chunks, path);
  for await (const chunk of process.stdout.isTTY ? escaped(chunks) : chunks) {
    if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
  }
}

/** The file takes its name once it is whole. A device, pipe or link is written in place. */
async function writeFile(chunks: Chunks, path: string): Promise<void> {
  const isPlain = lstatSync(path, { throwIfNoEntry: false })?.isFile() ?? true;
  const draft = isPlain ? `${path}.${process.pid}.partial` : path;
  const file = open(draft, path);
  try {
    for await (const chunk of isatty(file) ? escaped(chunks) : chunks) writeFileSync(file, chunk);
  } catch (error) {
    if (isPlain) rmSync(draft);
    throw error;
  } finally {
    closeSync(file);
  }
  if (isPlain) renameSync(draft, path);
}

function open(draft: string, path: string): number {
  try {
    // Bodies are customers' data, so the file is its owner's alone.
    return openSync(draft, 'w', 0o600);
  } catch (error) {
    throw new CliError(
      `Cannot write ${path}: ${(error as Error).message.replace(/, open .*/, '')}`,
    );
  }
}

async function* escaped(chunks: Chunks): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let text = '\n';
  for await (const chunk of chunks) {
    text = printable(typeof chunk === 'string' ? chunk : decoder.decode(chunk, { stream: true }));
    yield text;
  }
  yield decoder.decode() + (text.endsWith('\n') ? '' : '\n');
}
