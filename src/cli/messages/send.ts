import type { Command } from 'commander';
import { exchangePath, queuePath, type Client } from '../api/client';
import { addHeader, parseKey, withUnit } from '../arguments';
import { examples } from '../examples';
import { CliError, EXIT } from '../exit';
import { readBytes, STANDARD_INPUT } from '../input-file';
import { oneLine, print, printJson } from '../terminal/terminal';
import { sendOnce } from './send-once';

interface Options {
  file?: string;
  id?: string;
  contentType?: string;
  group?: string;
  delay?: string;
  ttl?: string;
  header?: Record<string, string>;
  exchange?: boolean;
  idempotencyKey?: string;
  json?: boolean;
}

export function addSend(program: Command, client: Client): void {
  program
    .command('send')
    .description('publish a message to a queue or an exchange, durably')
    .argument('<queue>', 'or, with --exchange, an exchange')
    .argument('[body]', 'the message; read from --file or standard input if left out')
    .option('-f, --file <path>', 'send the bytes of a file')
    .option('--id <id>', 'the message id (default: a random one)')
    .option('--content-type <type>', 'such as application/json')
    .option('--group <id>', 'its message group, on a FIFO queue')
    .option('--delay <duration>', "before it can be received (default: the queue's)", withUnit)
    .option('--ttl <duration>', 'it expires if not delivered by then', withUnit)
    .option('--header <name=value>', 'a header; can be repeated', addHeader)
    .option('--exchange', 'send it to every queue of the exchange of that name')
    .option('--idempotency-key <key>', 'a send repeated with this key makes one message', parseKey)
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      examples(
        `dlc send sales-event-queue '{"sale":{"itemName":"Printer","price":"110.10"}}'`,
        'dlc send transfers --id order-17 --file transfer.json',
        'dlc send news --exchange --delay 15m --header lang=en hello',
      ),
    )
    .action(async (queue: string, body: string | undefined, options: Options) => {
      const { file, id, contentType, group: groupId, delay, ttl, header: headers, json } = options;
      const path = options.exchange ? exchangePath(queue) : queuePath(queue);
      if (body !== undefined && file !== undefined)
        throw new CliError('Give a body or --file, and not both', EXIT.usage);
      const bytes = body === undefined ? await readBody(file) : Buffer.from(body);
      const content = { body: bytes.toString('base64'), encoding: 'base64', contentType };
      const message = { ...content, id, groupId, delay, ttl, headers };
      const result = await sendOnce(client, path, message, options.idempotencyKey);
      if (json) return printJson(result);
      const { id: sentId = '', repeat } = result.messages[0] ?? {};
      const outcome = repeat
        ? `Dropped as a repeat: ${sentId} was sent to ${queue} in the last 5 minutes. For a new message, use another --id`
        : `Sent ${sentId} to ${queue}`;
      print(oneLine(outcome));
    });
}

function readBody(file: string | undefined): Promise<Buffer> {
  if (file === undefined && process.stdin.isTTY)
    throw new CliError('Give a body, or --file, or pipe one in', EXIT.usage);
  return readBytes(file ?? STANDARD_INPUT);
}
