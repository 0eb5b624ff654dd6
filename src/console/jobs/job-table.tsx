import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Badge } from '../controls/badge';
import { Table, type Column } from '../controls/table';
import { Relative } from '../controls/time';
import type { Job } from '../rest/types';
import { counted, number, span } from '../wording/amounts';

const VERBS = { replay: 'Replay', discard: 'Discard', restore: 'Restore' };

export function titleOf({ action, total }: Job): string {
  return `${VERBS[action]} ${counted(total, 'dead letter')}`;
}

export function timeLeft({ state, secondsLeft }: Job): string {
  return state === 'running' && secondsLeft !== null ? span(secondsLeft * 1000) : '–';
}

export function Progress({
  job: { id, total, processed, succeeded, failed },
}: {
  job: Job;
}): ReactNode {
  const width = (count: number): { width: string } => ({
    width: `${(100 * Math.max(0, count)) / (total || 1)}%`,
  });
  return (
    <div
      className="progress"
      role="progressbar"
      aria-label={`Job ${id}`}
      aria-valuemax={total}
      aria-valuenow={processed}
    >
      <span className="good" style={width(succeeded)} />
      <span className="bad" style={width(failed)} />
      <span className="accent" style={width(processed - succeeded - failed)} />
    </div>
  );
}

export const JOB_COLUMNS: Column<Job>[] = [
  {
    title: 'Job',
    kind: 'main',
    cell: (job) => (
      <>
        <Link className="lead" href={`/jobs/${job.id}`}>
          {titleOf(job)}
        </Link>
        <small>
          {[`Job ${job.id}`, job.createdBy, job.note ?? job.reason].filter(Boolean).join(' · ')}
        </small>
      </>
    ),
  },
  { title: 'State', cell: ({ state }) => <Badge state={state} /> },
  { title: 'Progress', cell: (job) => <Progress job={job} /> },
  {
    title: 'Sent',
    kind: 'number',
    cell: ({ action, sent }) => number(action === 'replay' ? sent : null),
  },
  { title: 'Succeeded', kind: 'number', cell: ({ succeeded }) => number(succeeded) },
  { title: 'Failed', kind: 'number', cell: ({ failed }) => number(failed) },
  { title: 'Time left', kind: 'number', cell: timeLeft },
  { title: 'Started', cell: ({ createdAt }) => <Relative at={createdAt} /> },
];

export function JobTable({ items }: { items: Job[] }): ReactNode {
  return <Table items={items} columns={JOB_COLUMNS} keyOf={({ id }) => id} />;
}
