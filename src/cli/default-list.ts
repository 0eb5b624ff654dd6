import type { Command } from 'commander';
import { CliError, EXIT } from './exit';

/** Adds the `list` that a bare `dlc queues` runs. Commander hands it mistyped commands too. */
export function addDefaultList(parent: Command): Command {
  return parent
    .command('list', { isDefault: true })
    .description(`list ${parent.name()}`)
    .option('--json', 'print JSON')
    .allowExcessArguments()
    .hook('preAction', ({ args: [word] }) => {
      if (word === undefined) return;
      const known = parent.commands.map((command) => command.name()).join(', ');
      throw new CliError(`Unknown command "${word}". Expected one of ${known}`, EXIT.usage);
    });
}
