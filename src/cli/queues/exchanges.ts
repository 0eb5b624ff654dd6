import type { Command } from 'commander';
import type { Page } from '../../platform/http/page';
import type { Exchange } from '../../queues/api';
import { exchangePath, type Client } from '../api/client';
import { printPage } from '../api/paging';
import { commandLine } from '../command-line';
import { addDefaultList } from '../default-list';
import { examples } from '../examples';
import { CliError } from '../exit';
import { table, type Column } from '../terminal/table';
import { oneLine, print, printJson } from '../terminal/terminal';

interface Options {
  json?: boolean;
}

const COLUMNS: Column<Exchange>[] = [
  { head: 'EXCHANGE', cell: ({ name }) => name },
  { head: 'MADE IN', cell: ({ madeIn }) => madeIn },
  { head: 'QUEUES', cell: ({ queues }) => queues.join(', ') || '(none)' },
];

export function addExchanges(program: Command, client: Client): void {
  const exchanges = program
    .command('exchanges')
    .description('list, make, bind and delete exchanges')
    .addHelpText(
      'after',
      examples('dlc exchanges create news mail archive', 'dlc exchanges unbind news archive'),
    );
  const add = (usage: string, description: string): Command =>
    exchanges.command(usage).description(description).option('--json', 'print JSON');
  const queuesOf = async (name: string): Promise<string[]> =>
    (await client.get<Exchange>(exchangePath(name))).queues;
  const put = async (name: string, queues: string[], { json }: Options): Promise<void> => {
    const exchange = await client.put<Exchange>(exchangePath(name), { queues });
    if (json) printJson(exchange);
    else print(table([exchange], COLUMNS));
  };

  addDefaultList(exchanges).action(async ({ json }: Options) => {
    const page = await client.get<Page<Exchange>>('/api/exchanges');
    printPage(page, COLUMNS, { json, none: 'No exchanges' });
  });

  add('create <exchange> [queues...]', 'make an exchange').action(
    async (name: string, queues: string[], options: Options) => {
      if (await client.has(exchangePath(name)))
        throw new CliError(`It exists. To add queues: ${commandLine('exchanges bind', [name])}`);
      await put(name, queues, options);
    },
  );

  add('bind <exchange> <queues...>', 'give queues a copy of each message').action(
    async (name: string, queues: string[], options: Options) =>
      put(name, [...(await queuesOf(name)), ...queues], options),
  );

  add('unbind <exchange> <queues...>', 'stop giving queues a copy').action(
    async (name: string, queues: string[], options: Options) => {
      const bound = await queuesOf(name);
      const stranger = queues.find((queue) => !bound.includes(queue));
      if (stranger !== undefined)
        throw new CliError(oneLine(`${stranger} is not bound to ${name}, so nothing was changed`));
      const rest = bound.filter((queue) => !queues.includes(queue));
      await put(name, rest, options);
    },
  );

  add('delete <exchange>', 'delete an exchange; its queues stay').action(
    async (name: string, { json }: Options) => {
      const exchange = await client.delete<Exchange>(exchangePath(name));
      if (json) printJson(exchange);
      else print(`Deleted ${oneLine(name)}. Its queues stay`);
    },
  );
}
