import type { Command } from 'commander';
import type { Client } from '../api/client';
import { once } from '../arguments';
import { examples } from '../examples';
import { CliError, EXIT } from '../exit';
import { changeInBulk, withChangeOptions, type ChangeOptions } from './bulk-change';
import { withFilter } from './filter';

interface Options extends ChangeOptions {
  reason?: string;
}

export function addDiscardAndRestore(program: Command, client: Client): void {
  const discard = withFilter(
    program.command('discard').description('close dead letters without sending them'),
  ).option('--reason <text>', 'why, for the record; required', once);
  withChangeOptions(discard)
    .addHelpText(
      'after',
      examples(
        "dlc discard 42 43 --reason 'refunded by hand'",
        "dlc discard -q load-test --reason 'test traffic'",
      ),
    )
    .action((ids: string[], options: Options) => {
      const { reason, dryRun } = options;
      if (reason === undefined && !dryRun)
        throw new CliError('Say why they are discarded, with --reason', EXIT.usage);
      return changeInBulk(client, { action: 'discard', reason }, ids, options);
    });

  const restore = withFilter(
    program.command('restore').description('make discarded dead letters open again'),
    'discarded',
  ).option('--reason <text>', 'why, for the record', once);
  withChangeOptions(restore)
    .addHelpText(
      'after',
      examples('dlc restore 42', 'dlc restore --job 7', 'dlc restore 42 --status replayed'),
    )
    .action((ids: string[], options: Options) =>
      changeInBulk(client, { action: 'restore', reason: options.reason }, ids, options),
    );
}
