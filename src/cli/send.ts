import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { SendResult } from '../queues/api';
import { CliError, EXIT, type Client } from './client';
import { print } from './terminal';

interface Options {
  file?: string;
  id?: string;
  contentType?: string;
  json?: boolean;
}

export function addSend(program: Command, client: Client): void {
  program
    .command('send')
    .description('publish a message to a queue, durably')
    .argument('<queue>')
    .argument('[body]', 'the message; read from --file or standard input if left out')
    .option('-f, --file <path>', 'send the bytes of a file')
    .option('--id <id>', 'the message id (default: a random one)')
    .option('--content-type <type>', 'such as application/json')
    .option('--json', 'print JSON')
    .action(async (queue: string, body: string | undefined, options: Options) => {
      const bytes = body === undefined ? await readBody(options.file) : Buffer.from(body);
      const { id, contentType } = options;
      const result = await client.post<SendResult>(
        `/api/queues/${encodeURIComponent(queue)}/messages`,
        {
          messages: [{ body: bytes.toString('base64'), encoding: 'base64', id, contentType }],
        },
      );
      print(
        options.json ? JSON.stringify(result) : `Sent ${result.messages[0]?.id ?? ''} to ${queue}`,
      );
    });
}

function readBody(file: string | undefined): Promise<Buffer> {
  if (file !== undefined) return readFile(file);
  if (process.stdin.isTTY) throw new CliError('Give a body, or --file, or pipe one in', EXIT.usage);
  return buffer(process.stdin);
}
