import { Command, CommanderError } from 'commander';
import { Client, CliError, EXIT } from './client';
import { addSend } from './send';
import { print, warn } from './terminal';

/** The commands that work on the servers themselves, not through the API. */
export interface LocalCommands {
  serve: () => Promise<void>;
  check: () => Promise<{ report: string; ok: boolean }>;
}

export async function runCli(argv: string[], local: LocalCommands): Promise<void> {
  const program = new Command('dlc')
    .description('Gets RabbitMQ messages to where they must go, and loses none.')
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();
  program.command('serve').description('run the service').action(local.serve);
  program
    .command('check')
    .description('check the config and both servers, and change nothing')
    .action(async () => {
      const { report, ok } = await local.check();
      print(report);
      process.exitCode = ok ? EXIT.ok : EXIT.failed;
    });
  addSend(program, new Client(process.env));

  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? EXIT.ok : EXIT.usage);
    warn((error as Error).message);
    process.exit(error instanceof CliError ? error.exitCode : EXIT.failed);
  }
}
