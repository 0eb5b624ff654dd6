import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Empty, Screen } from '../controls/page';
import { PagedTable } from '../controls/table';
import { LIVE, usePages } from '../rest/queries';
import type { Job, Page } from '../rest/types';
import { JOB_COLUMNS } from './job-table';

export function JobsScreen(): ReactNode {
  return (
    <Screen
      title="Jobs"
      about="Replays, discards and restores. They go on when you close this page."
    >
      <div className="card">
        <PagedTable
          pages={usePages<Page<Job>>('/api/jobs', LIVE)}
          columns={JOB_COLUMNS}
          keyOf={({ id }) => id}
          empty={
            <Empty title="No jobs yet">
              A job starts from the dead letters of a <Link href="/causes">cause</Link>.
            </Empty>
          }
        />
      </div>
    </Screen>
  );
}
