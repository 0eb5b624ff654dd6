import { spawn, type SpawnOptions } from 'node:child_process';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';

/** Runs a program to its end and gives its output. A failure quotes what the program said. */
export function runCommand(
  command: string,
  args: string[],
  options: SpawnOptions = {},
  onLine?: (line: string) => void,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
    let output = '';
    let errors = '';

    child.stdout?.setEncoding('utf8').on('data', (text: string) => (output += text));
    if (onLine && child.stdout) createInterface(child.stdout).on('line', onLine);
    child.stderr?.setEncoding('utf8').on('data', (text: string) => (errors += text));
    child.once('error', reject);
    child.once('close', (code, signal) => {
      // Arguments stay out of the message: they may hold a password.
      const ending = signal ?? `exit code ${String(code)}`;
      if (code === 0) resolve(output);
      else
        reject(new Error(`${basename(command)} failed (${ending}): ${(errors || output).trim()}`));
    });
  });
}
