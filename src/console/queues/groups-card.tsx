import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Card } from '../controls/page';
import { PagedTable } from '../controls/table';
import { Relative } from '../controls/time';
import { queuePath } from '../rest/paths';
import { LIVE, usePages } from '../rest/queries';
import type { Page, WaitingGroup } from '../rest/types';
import { number } from '../wording/amounts';

export function GroupsCard({ name }: { name: string }): ReactNode {
  const path = queuePath(name);
  return (
    <Card title="Waiting groups">
      <PagedTable
        pages={usePages<Page<WaitingGroup>>(`${path}/groups?limit=10`, LIVE)}
        keyOf={({ groupId }) => groupId}
        columns={[
          { title: 'Group', cell: ({ groupId }) => <code>{groupId || '(no group)'}</code> },
          {
            title: 'Waits for',
            kind: 'main',
            cell: ({ deadLetterId, error, messageId }) => (
              <>
                {deadLetterId ? (
                  <Link className="lead" href={`/dead-letters/${deadLetterId}`}>
                    {error}
                  </Link>
                ) : (
                  error
                )}
                <small>
                  <code>{messageId}</code>
                </small>
              </>
            ),
          },
          { title: 'Behind it', kind: 'number', cell: ({ waiting }) => number(waiting) },
          { title: 'Since', cell: ({ since }) => <Relative at={since} /> },
        ]}
      />
    </Card>
  );
}
