import { createInterface } from 'node:readline';
import { CliError, EXIT } from '../exit';
import { oneLine, warn } from './terminal';

/** Returns only on a yes. */
export async function confirm(question: string): Promise<void> {
  process.stderr.write(`${oneLine(question)} [y/N] `);
  const answer = await firstLine();
  if (answer === undefined || !process.stdin.isTTY) warn('');
  if (answer === undefined)
    throw new CliError('No answer, so nothing was changed. Use --yes in a script', EXIT.declined);
  if (!/^y(es)?$/i.test(answer.trim())) throw new CliError('Nothing was changed', EXIT.declined);
}

async function firstLine(): Promise<string | undefined> {
  // Standard input may have been used up already, as by a patch that was piped in.
  if (process.stdin.readableEnded) return undefined;
  try {
    for await (const line of createInterface({ input: process.stdin })) return line;
    return undefined;
  } finally {
    // An input that stays open would keep the process from ending.
    process.stdin.destroy();
  }
}
