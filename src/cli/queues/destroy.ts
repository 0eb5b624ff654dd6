import type { Command } from 'commander';
import { describeLoss } from '../../common/loss';
import { counted } from '../../common/text';
import type { Removed } from '../../queues/api';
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
        const destroy = (force: boolean): Promise<Removed> =>
          verb === 'delete'
            ? client.delete(path, { force })
            : client.post(`${path}/purge`, { force });
        // Without `force` the service destroys nothing, and says what there is to lose.
        const answer = await destroy(yes === true).catch(async (error: unknown) => {
          if (!(error instanceof CliError && error.problem.loss)) throw error;
          await confirm(`${capitalised(verb)} ${name}, and ${describeLoss(error.problem.loss)}?`);
          return destroy(true);
        });
        if (json) return printJson(answer);
        const destroyed = `${counted(answer.removed, 'message')} destroyed`;
        print(`${capitalised(verb)}d ${oneLine(name)}: ${destroyed}`);
      });
  }
}
