import type { Command } from 'commander';
import type { QueueStatus } from '../catalogue/status';
import { counted } from '../common/text';
import type { Job } from '../dead-letters/jobs/api';
import type { QueueDepths } from '../monitoring/depths';
import type { RiskReport } from '../monitoring/risk-watch';
import type { Page } from '../platform/http/page';
import { SHORT_SILENCE, type Client } from './api/client';
import { readHealth, type Health, type ServerHealth } from './api/health';
import { commandLine } from './command-line';
import { JOB_COLUMNS } from './dead-letters/job-report';
import { examples } from './examples';
import { EXIT } from './exit';
import { fields, table, type Column } from './terminal/table';
import { print, printJson, warn } from './terminal/terminal';
import { ago } from './terminal/wording';

type Row = QueueDepths & { name: string };

const COLUMNS: Column<Row>[] = [
  { head: 'QUEUE', cell: ({ name }) => name, mayCut: true },
  { head: 'STATE', cell: ({ state }) => state },
  { head: 'READY', cell: ({ ready }) => ready },
  { head: 'UNACKED', cell: ({ unacked }) => unacked },
  { head: 'RETRYING', cell: ({ retrying }) => retrying },
  { head: 'DEAD LETTERS', cell: ({ deadLetters }) => deadLetters },
];

/** Shown only where some queue has any. */
const OCCASIONAL_COLUMNS: Column<Row>[] = [
  { head: 'LOCKED', cell: ({ locked }) => locked },
  { head: 'DELAYED', cell: ({ delayed }) => delayed },
  { head: 'WAITING GROUPS', cell: ({ waitingGroups }) => waitingGroups },
  { head: 'STUCK', cell: ({ stuck = 0 }) => stuck },
];

export function addStatus(program: Command, client: Client): void {
  program
    .command('status')
    .description('show the servers, the queues and unfinished jobs')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('dlc status', 'DLC_URL=https://dlc.example dlc status --json'))
    .action(async ({ json }: { json?: boolean }) => {
      const health = await readHealth(client);
      const jobs = health.details.database.status === 'up' ? await unfinishedJobs(client) : null;
      if (health.status !== 'ok') process.exitCode = EXIT.failed;
      if (json) printJson({ ...health, jobs });
      else print(report(client.address, health, jobs ?? []));
    });
}

/** Health needs no token and jobs do, so the rest is shown without them. */
async function unfinishedJobs(client: Client): Promise<Job[] | null> {
  try {
    const call = { query: { limit: 1000 }, silence: SHORT_SILENCE };
    const { items } = await client.get<Page<Job>>('/api/jobs', call);
    return items.filter(({ state }) => state === 'running' || state === 'paused');
  } catch (error) {
    warn(`Jobs are not shown: ${(error as Error).message}`);
    return null;
  }
}

function report(address: string, { status, details }: Health, jobs: Job[]): string {
  const queues = Object.entries(details.queues.depths).map(([name, rest]) => ({ name, ...rest }));
  const occasional = OCCASIONAL_COLUMNS.filter(({ cell }) => queues.some(cell));
  const collectors = Object.entries(details.queues.collectors).filter(
    ([, { state, ready }]) => state !== 'consuming' || ready,
  );
  return [
    fields([
      ['Service', `${status === 'ok' ? 'up' : 'UNHEALTHY'} at ${address}`],
      ['RabbitMQ', serverState(details.broker)],
      ['Policies', policiesState(details.broker)],
      ['PostgreSQL', serverState(details.database)],
    ]),
    queues.length > 0 && table(queues, [...COLUMNS, ...occasional, { head: '', cell: whyOf }]),
    fields(
      collectors.map(([name, collector]) => {
        const { state, ready } = collector;
        const waiting = ready ? `, ${counted(ready)} still in the broker` : '';
        return ['Collector', `${name} is ${state}${waiting}. ${whyOf(collector)}`.trimEnd()];
      }),
    ),
    ...(details.broker.risks ?? []).map(({ queue, problem, fix }) =>
      fields([
        ['Risk', `${queue}: ${problem}`],
        ['Fix', fix],
      ]),
    ),
    jobs.length > 0 && table(jobs, JOB_COLUMNS),
    fields([
      ['See why they failed:', queues.some(({ deadLetters }) => deadLetters) && 'dlc causes'],
      ['See what is held:', queues.some(({ state }) => state === 'holding') && 'dlc held'],
      ...queues.map(({ name, waitingGroups }): [string, string | false] => [
        'See which groups wait:',
        Boolean(waitingGroups) && commandLine('queues groups', [name]),
      ]),
      ...queues.map(({ name, state }): [string, string | false] => [
        'Deliver again:',
        state === 'paused' && commandLine('resume', [name]),
      ]),
    ]),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function serverState({ status, message, alarm }: ServerHealth): string {
  if (status === 'down') return `DOWN: ${message ?? ''}`;
  return alarm ? `up, with an ALARM: ${alarm}` : 'up';
}

function policiesState({ management, risks }: Partial<RiskReport>): string | false {
  if (!management) return false;
  if (management.message) return `the management API fails: ${management.message}`;
  return risks ? `read; ${counted(risks.length, 'risk')}` : 'not read yet';
}

function whyOf({
  stuckReason = '',
  reason = stuckReason,
  since,
}: QueueStatus & Pick<Row, 'stuckReason'>): string {
  return since ? `${reason} (began ${ago(since)})` : reason;
}
