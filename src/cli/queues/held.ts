import type { Command } from 'commander';
import type { Page } from '../../platform/http/page';
import type { GiveUpRequest, HeldMessage } from '../../queues/api';
import { queuePath, type Client } from '../api/client';
import { readHealth } from '../api/health';
import { printPage } from '../api/paging';
import { commandLine } from '../command-line';
import { examples } from '../examples';
import type { Column } from '../terminal/table';
import { oneLine, print, printJson, warn } from '../terminal/terminal';
import { ago } from '../terminal/wording';

type Held = HeldMessage & { queue: string };

const COLUMNS: Column<Held>[] = [
  { head: 'QUEUE', cell: ({ queue }) => queue, mayCut: true },
  { head: 'MESSAGE ID', cell: ({ messageId }) => messageId },
  { head: 'RECEIVED', cell: ({ receivedAt }) => ago(receivedAt) },
  { head: 'ERROR', cell: ({ error }) => error },
];

export function addHeld(program: Command, client: Client): void {
  const held = program
    .command('held')
    .description('list held messages, or give up on one')
    .argument('[queue]', 'every queue if left out')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('dlc held', 'dlc held give-up transfers order-17'))
    .action(async (queue: string | undefined, { json }: { json?: boolean }) => {
      const items = await heldOn(client, queue);
      const none = 'This instance holds no messages';
      printPage({ items, total: items.length, next: null }, COLUMNS, { json, none });
      const [first] = items;
      if (!first || json) return;
      const giveUp = commandLine('held give-up', [first.queue, first.messageId]);
      warn(`\nThey are delivered once the target is back. To dead-letter one:\n  ${giveUp}`);
    });

  held
    .command('give-up')
    .description('make a held message a dead letter')
    .argument('<queue>')
    .argument('<message-id>')
    .option('--json', 'print JSON')
    .action(async (queue: string, messageId: string, _: object, command: Command) => {
      const path = `${queuePath(queue)}/held/dead-letter`;
      const answer = await client.post<GiveUpRequest>(path, { messageId });
      if (command.optsWithGlobals().json) return printJson(answer);
      print(`Gave up on ${oneLine(messageId)}. A try that is under way may still deliver it`);
      print(`Find it: ${commandLine('list', [], { 'message-id': messageId })}`);
    });
}

async function heldOn(client: Client, only: string | undefined): Promise<Held[]> {
  const queues =
    only === undefined ? Object.keys((await readHealth(client)).details.queues.depths) : [only];
  const held: Held[] = [];
  for (const queue of queues) {
    const { items } = await client.get<Page<HeldMessage>>(`${queuePath(queue)}/held`);
    held.push(...items.map((item) => ({ queue, ...item })));
  }
  return held;
}
