import type { Command } from 'commander';
import { formatDuration } from '../../common/duration';
import type { Stats } from '../../queues/api';
import { queuePath, type Client } from '../api/client';
import { withUnit } from '../arguments';
import { examples } from '../examples';
import { fields, table, type Column } from '../terminal/table';
import { print, printJson } from '../terminal/terminal';
import { moment, number } from '../terminal/wording';

type Point = Stats['series'][number];

const COLUMNS: Column<Point>[] = [
  { head: 'FROM', cell: ({ at }) => moment(at) },
  { head: 'SENT', cell: ({ sent }) => sent },
  { head: 'RECEIVED', cell: ({ received }) => received },
  { head: 'ACKED', cell: ({ acked }) => acked },
  { head: 'RETRIED', cell: ({ retried }) => retried },
  { head: 'DEAD', cell: ({ deadLettered }) => deadLettered },
  { head: 'DROPPED', cell: ({ dropped }) => dropped },
  { head: 'REPEATS', cell: ({ repeats }) => repeats },
  { head: 'BYTES', cell: ({ bytes }) => bytes },
  { head: '', cell: () => '' },
];

export function addStats(queues: Command, client: Client): void {
  queues
    .command('stats')
    .description('show what is in a queue now, and what has passed through it')
    .argument('<queue>')
    .option('--range <duration>', 'how far back, from 1m to 30d', withUnit, '1h')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('dlc queues stats ledger --range 7d'))
    .action(async (name: string, { range, json }: { range: string; json?: boolean }) => {
      const stats = await client.get<Stats>(`${queuePath(name)}/stats`, { query: { range } });
      if (json) return printJson(stats);
      const busy = stats.series.filter(({ at, ...counts }) => Object.values(counts).some(Boolean));
      const now = fields([
        ['In queue', number(stats.inQueue)],
        ['In flight', number(stats.inFlight)],
        ['Delayed', number(stats.delayed)],
        ['Each row', `${formatDuration(stats.step)}; those with nothing are left out`],
      ]);
      print(`${now}\n\n${table([...busy, { at: `All of ${range}`, ...stats.totals }], COLUMNS)}`);
    });
}
