import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Empty } from '../controls/page';
import { PagedTable } from '../controls/table';
import { Relative } from '../controls/time';
import { SparkBars } from '../graphs/sparkline';
import { withQuery } from '../rest/paths';
import type { Pages } from '../rest/queries';
import type { CauseItem, Page } from '../rest/types';
import { number } from '../wording/amounts';
import { faultOf } from './fault';

export function CauseTable({
  pages,
  status,
}: {
  pages: Pages<Page<CauseItem>>;
  status: string;
}): ReactNode {
  return (
    <PagedTable
      pages={pages}
      keyOf={({ id }) => id}
      empty={
        <Empty title={`No ${status} dead letters`}>
          Those that failed in the same way are grouped here.
        </Empty>
      }
      columns={[
        {
          title: 'Cause',
          kind: 'main',
          cell: ({ id, summary, queue }) => (
            <>
              <Link
                className="lead"
                href={withQuery('/dead-letters', {
                  cause: id,
                  status: status === 'open' ? '' : status,
                })}
              >
                {summary}
              </Link>
              <small>
                {queue ?? 'Unknown queue'} · {faultOf(id)}
              </small>
            </>
          ),
        },
        { title: 'Count', kind: 'number', cell: ({ count }) => <strong>{number(count)}</strong> },
        {
          title: 'Trend, 3 hours',
          cell: ({ trend }) => (
            <SparkBars
              tone="bad"
              values={trend}
              label={`${number(trend.reduce((sum, count) => sum + count, 0))} new in 3 hours`}
            />
          ),
        },
        { title: 'First', cell: ({ firstAt }) => <Relative at={firstAt} /> },
        { title: 'Last', cell: ({ lastAt }) => <Relative at={lastAt} /> },
      ]}
    />
  );
}
