import type { Command } from 'commander';
import { counted } from '../../common/text';
import type { Queue, Removed } from '../../queues/api';
import { queuePath, type Client } from '../api/client';
import { CliError } from '../exit';
import { confirm } from '../terminal/confirm';
import { oneLine, print, printJson } from '../terminal/terminal';
import { capitalised } from '../terminal/wording';

interface Options {
  yes?: boolean;
  json?: boolean;
}

const VERBS = {
  delete: 'delete a queue and its messages; its dead letters stay',
  purge: 'destroy the messages of a queue; its dead letters stay',
};

export function addDeleteAndPurge(queues: Command, client: Client): void {
  for (const [verb, description] of Object.entries(VERBS)) {
    queues
      .command(verb)
      .description(description)
      .argument('<queue>')
      .option('-y, --yes', 'destroy whatever it has, and do not ask first')
      .option('--json', 'print JSON')
      .action(async (name: string, { yes, json }: Options) => {
        const path = queuePath(name);
        const force = yes === true || (await consent(verb, await client.get<Queue>(path)));
        const answer = await (
          verb === 'delete'
            ? client.delete<Removed>(path, { force })
            : client.post<Removed>(`${path}/purge`, { force })
        ).catch(inOurWords);
        if (json) return printJson(answer);
        const destroyed = `${counted(answer.removed, 'message')} destroyed`;
        print(`${capitalised(verb)}d ${oneLine(name)}: ${destroyed}`);
      });
  }
}

/** No `force` for a queue that looks empty, so the service refuses if a message arrives first. */
async function consent(verb: string, queue: Queue): Promise<boolean> {
  const { name, ready, locked, delayed, retrying, waitingGroups } = queue;
  const counts = [ready, locked, delayed, retrying];
  const total = counts.reduce<number>((sum, count) => sum + (count ?? NaN), 0);
  if (total === 0 && !waitingGroups) return false;
  const messages = Number.isNaN(total)
    ? 'an unknown number of messages'
    : counted(total, 'message');
  const groups = waitingGroups ? `, and free ${counted(waitingGroups, 'waiting group')}` : '';
  await confirm(`${capitalised(verb)} ${name}, and destroy ${messages} for good${groups}?`);
  return true;
}

function inOurWords(error: unknown): never {
  if (error instanceof CliError) error.message = error.message.replace('force=true', '--yes');
  throw error;
}
