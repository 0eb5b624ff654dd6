import { once } from 'node:events';
import { closeSync, lstatSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { printable } from '../../common/text';
import { CliError, EXIT } from '../exit';

type Chunks = AsyncIterable<Buffer | string> | Iterable<Buffer>;

/** Writes bytes as they are to a file or a pipe, and escaped to a terminal. */
export async function writeOutput(chunks: Chunks, path?: string): Promise<void> {
  if (path !== undefined && path !== '-')
    return writeFile(chunks, path).catch((error: unknown) => cannotWrite(path, error));
  for await (const chunk of process.stdout.isTTY ? escaped(chunks) : chunks) {
    if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
  }
}

/** The file takes its name once it is whole. A device, pipe or link is written in place. */
async function writeFile(chunks: Chunks, path: string): Promise<void> {
  const isPlain = lstatSync(path, { throwIfNoEntry: false })?.isFile() ?? true;
  if (!isPlain) return writeInPlace(chunks, path);

  const draft = `${path}.${process.pid}.partial`;
  const removeDraft = (): void => rmSync(draft, { force: true });
  const leave = (): void => {
    removeDraft();
    process.exit(EXIT.interrupted);
  };
  process.once('SIGINT', leave);
  try {
    await writeInPlace(chunks, draft);
    renameSync(draft, path);
  } finally {
    process.off('SIGINT', leave);
    removeDraft();
  }
}

async function writeInPlace(chunks: Chunks, path: string): Promise<void> {
  // Bodies are customers' data, so the file is its owner's alone.
  const file = openSync(path, 'w', 0o600);
  try {
    for await (const chunk of isatty(file) ? escaped(chunks) : chunks) writeFileSync(file, chunk);
  } finally {
    closeSync(file);
  }
}

/** Node's message ends with the system call and the draft's name, which the user never gave. */
function cannotWrite(path: string, error: unknown): never {
  if (error instanceof CliError) throw error;
  throw new CliError(`Cannot write ${path}: ${(error as Error).message.replace(/, .*/s, '')}`);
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
