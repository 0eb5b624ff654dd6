import type { Command } from 'commander';
import { counted } from '../../common/text';
import type { Settled } from '../../queues/rest/api';
import { queuePath, type Client } from '../api/client';
import { withUnit } from '../arguments';
import { examples } from '../examples';
import { print, printJson } from '../terminal/terminal';
import { capitalised } from '../terminal/wording';

interface Options {
  delay?: string;
  ackTimeout?: string;
  json?: boolean;
}

export function addSettling(program: Command, client: Client): void {
  const add = (verb: string, description: string): Command =>
    program
      .command(verb)
      .description(description)
      .argument('<queue>')
      .argument('<locks...>', 'from dlc receive')
      .option('--json', 'print JSON')
      .addHelpText('after', examples(`dlc ${verb} ledger "$lock"`))
      .action(async (queue: string, locks: string[], { json, ...rest }: Options) => {
        const answer = await client.post<Settled>(`${queuePath(queue)}/${verb}`, {
          locks: locks.map((lock) => lock.trim()),
          ...rest,
        });
        if (json) printJson(answer);
        else print(`${capitalised(verb)}ed ${counted(answer.settled, 'message')}`);
      });

  add('ack', 'finish with received messages');
  add('nack', 'give received messages back').option(
    '--delay <duration>',
    'before they come back',
    withUnit,
  );
  add('extend', 'keep received messages for longer').option(
    '--ack-timeout <duration>',
    "from now (default: the queue's)",
    withUnit,
  );
}
