import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Table, type Column } from '../controls/table';
import { Relative } from '../controls/time';
import type { Job } from '../rest/types';
import { number } from '../wording/amounts';
import { JobBadge } from './job-badge';
import { isUnwatched, timeLeft, titleOf } from './job-words';
import { Progress } from './progress';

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
  { title: 'State', cell: (job) => <JobBadge job={job} /> },
  { title: 'Progress', cell: (job) => <Progress job={job} /> },
  {
    title: 'Sent',
    kind: 'number',
    cell: ({ action, sent }) => number(action === 'replay' ? sent : null),
  },
  {
    title: 'Succeeded',
    kind: 'number',
    cell: (job) => number(isUnwatched(job) ? null : job.succeeded),
  },
  { title: 'Failed', kind: 'number', cell: ({ failed }) => number(failed) },
  { title: 'Time left', kind: 'number', cell: timeLeft },
  { title: 'Started', cell: ({ createdAt }) => <Relative at={createdAt} /> },
];

export function JobTable({ items }: { items: Job[] }): ReactNode {
  return <Table items={items} columns={JOB_COLUMNS} keyOf={({ id }) => id} />;
}
