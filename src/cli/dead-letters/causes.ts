import type { Command } from 'commander';
import type { CauseItem, CausePage } from '../../dead-letters/api';
import type { Client } from '../api/client';
import { printPage, withPaging, type PageOptions } from '../api/paging';
import { once } from '../arguments';
import { commandLine } from '../command-line';
import { examples } from '../examples';
import type { Column } from '../terminal/table';
import { warn } from '../terminal/terminal';
import { ago, queueName } from '../terminal/wording';
import { refuseMistake, statusOption, type FilterOptions } from './filter';

const COLUMNS: Column<CauseItem>[] = [
  { head: 'CAUSE', cell: ({ id }) => id },
  { head: 'COUNT', cell: ({ count }) => count },
  { head: 'QUEUE', cell: ({ queue }) => queueName(queue), mayCut: true },
  { head: 'FIRST', cell: ({ firstAt }) => ago(firstAt) },
  { head: 'LAST', cell: ({ lastAt }) => ago(lastAt) },
  { head: 'ERROR', cell: ({ summary }) => summary },
];

export function addCauses(program: Command, client: Client): void {
  const command = program
    .command('causes')
    .description('group dead letters by error, largest first')
    .option('--queue <name>', 'the queue that they failed on', once)
    .addOption(statusOption('open'));
  withPaging(command)
    .addHelpText('after', examples('dlc causes', 'dlc causes --queue transfers --status discarded'))
    .action(async ({ queue, status, limit, cursor, json }: FilterOptions & PageOptions) => {
      const query = { queue, status, limit, cursor };
      const page = await client.get<CausePage>('/api/causes', { query });
      refuseMistake(page);
      const none = `No ${status ?? 'open'} dead letters${queue ? ` on ${queue}` : ''}`;
      printPage(page, COLUMNS, { json, none });
      const cause = page.items[0]?.id;
      if (cause && !json) warn(`\nLook closer: ${commandLine('list', [], { cause, status })}`);
    });
}
