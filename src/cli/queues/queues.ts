import type { Command } from 'commander';
import type { Page } from '../../platform/http/page';
import type { Queue } from '../../queues/api';
import { queuePath, type Client } from '../api/client';
import { printPage } from '../api/paging';
import { addDefaultList } from '../default-list';
import { examples } from '../examples';
import { addCreateAndUpdate } from './change';
import { addDelayedAndCancel } from './delayed';
import { addDeleteAndPurge } from './destroy';
import { addGroups } from './groups';
import { printQueue, QUEUE_COLUMNS } from './report';
import { addStats } from './stats';

export function addQueues(program: Command, client: Client): void {
  const queues = program
    .command('queues')
    .description('list, make, change and delete queues')
    .addHelpText('after', examples('dlc queues', 'dlc queues create ledger --fifo'));

  addDefaultList(queues).action(async ({ json }: { json?: boolean }) => {
    const page = await client.get<Page<Queue>>('/api/queues');
    printPage(page, QUEUE_COLUMNS, { json, none: 'No queues' });
  });

  queues
    .command('show')
    .description('show the settings and depths of a queue')
    .argument('<queue>')
    .option('--json', 'print JSON')
    .action(async (name: string, { json }: { json?: boolean }) => {
      printQueue(await client.get<Queue>(queuePath(name)), json);
    });

  for (const add of [
    addCreateAndUpdate,
    addDeleteAndPurge,
    addStats,
    addDelayedAndCancel,
    addGroups,
  ])
    add(queues, client);
}
