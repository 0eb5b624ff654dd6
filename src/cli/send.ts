import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { SendResult } from '../queues/api';
import { queuePath, type Client } from './client';
import { examples } from './examples';
import { CliError, EXIT } from './exit';
import { readBytes } from './input-file';
import { oneLine, print, printJson } from './terminal';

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
    .addHelpText(
      'after',
      examples(
        `dlc send sales-event-queue '{"sale":{"itemName":"Printer","price":"110.10"}}'`,
        'dlc send transfers --id order-17 --file transfer.json',
      ),
    )
    .action(async (queue: string, body: string | undefined, options: Options) => {
      const { file, id, contentType, json } = options;
      if (body !== undefined && file !== undefined)
        throw new CliError('Give a body or --file, and not both', EXIT.usage);
      const bytes = body === undefined ? await readBody(file) : Buffer.from(body);
      const result = await client.post<SendResult>(`${queuePath(queue)}/messages`, {
        messages: [{ body: bytes.toString('base64'), encoding: 'base64', id, contentType }],
      });
      if (json) printJson(result);
      else print(oneLine(`Sent ${result.messages[0]?.id ?? ''} to ${queue}`));
    });
}

function readBody(file: string | undefined): Promise<Buffer> {
  if (file !== undefined) return readBytes(file);
  if (process.stdin.isTTY) throw new CliError('Give a body, or --file, or pipe one in', EXIT.usage);
  return buffer(process.stdin);
}
