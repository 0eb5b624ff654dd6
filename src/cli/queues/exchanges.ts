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
import { create, edit } from './edit';

interface Options {
  json?: boolean;
}

const COLUMNS: Column<Exchange>[] = [
  { head: 'EXCHANGE', cell: ({ name }) => name },
  { head: 'MADE IN', cell: ({ madeIn }) => madeIn },
  { head: 'QUEUES', cell: ({ queues }) => queues.join(', ') || '(none)' },
];

function printExchange(exchange: Exchange, { json }: Options): void {
  if (json) printJson(exchange);
  else print(table([exchange], COLUMNS));
}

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
  const rebind = async (
    name: string,
    change: (bound: string[]) => string[],
    options: Options,
  ): Promise<void> =>
    printExchange(
      await edit<Exchange>(client, exchangePath(name), ({ queues }) => ({
        queues: change(queues),
      })),
      options,
    );

  addDefaultList(exchanges).action(async ({ json }: Options) => {
    const page = await client.get<Page<Exchange>>('/api/exchanges');
    printPage(page, COLUMNS, { json, none: 'No exchanges' });
  });

  add('create <exchange> [queues...]', 'make an exchange').action(
    async (name: string, queues: string[], options: Options) => {
      const ifTaken = `It exists. To add queues: ${commandLine('exchanges bind', [name])}`;
      printExchange(
        await create<Exchange>(client, exchangePath(name), { queues }, ifTaken),
        options,
      );
    },
  );

  add('bind <exchange> <queues...>', 'give queues a copy of each message').action(
    (name: string, queues: string[], options: Options) =>
      rebind(name, (bound) => [...bound, ...queues], options),
  );

  add('unbind <exchange> <queues...>', 'stop giving queues a copy').action(
    (name: string, queues: string[], options: Options) => {
      const without = (bound: string[]): string[] => {
        const stranger = queues.find((queue) => !bound.includes(queue));
        if (stranger !== undefined)
          throw new CliError(
            oneLine(`${stranger} is not bound to ${name}, so nothing was changed`),
          );
        return bound.filter((queue) => !queues.includes(queue));
      };
      return rebind(name, without, options);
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
