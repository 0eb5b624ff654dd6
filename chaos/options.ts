import { Command } from 'commander';
import { between } from '../bench/harness/options';

export interface Options {
  seed: number;
  messages: number;
  faults: number;
  /** In seconds. */
  patience: number;
  sabotage: boolean;
}

export function readOptions() {
  return new Command('npm run chaos --')
    .option('--seed <number>', 'fixes the messages and faults', between(0, 2 ** 32, true), 1)
    .option('--messages <count>', 'how many to send', between(1, 2e6, true), 20_000)
    .option('--faults <count>', 'how many to cause', between(0, 1000, true), 9)
    .option('--patience <seconds>', 'how long recovery may take', between(1, 3600), 120)
    .option('--sabotage', 'makes the instances ack first, to show that a loss is found', false)
    .parse()
    .opts<Options>();
}
