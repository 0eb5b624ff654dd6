import type { Command } from 'commander';
import type { Page } from '../../platform/http/page';
import { wholeNumber } from '../arguments';
import { table, type Column } from '../terminal/table';
import { print, printJson, warn } from '../terminal/terminal';
import { number } from '../terminal/wording';

export interface PageOptions {
  limit: number;
  cursor?: string;
  json?: boolean;
}

export function withPaging(command: Command): Command {
  return command
    .option('-n, --limit <count>', 'how many to show, up to 1000', wholeNumber(1, 1000), 20)
    .option('--cursor <next>', 'go on from an earlier page')
    .option('--json', 'print JSON');
}

export function printPage<Item>(
  page: Page<Item>,
  columns: Column<Item>[],
  { json, none }: { json?: boolean; none: string },
): void {
  const { items, total, next } = page;
  if (json) return printJson(page);
  if (items.length === 0) return print(none);
  print(table(items, columns));
  if (next) warn(`\n${number(items.length)} of ${number(total)}. For more, add: --cursor ${next}`);
}
