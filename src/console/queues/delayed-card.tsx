import type { ReactNode } from 'react';
import { ConfirmButton } from '../controls/actions';
import { Card } from '../controls/page';
import { PagedTable } from '../controls/table';
import { Clock, Relative } from '../controls/time';
import { call } from '../rest/client';
import { queuePath } from '../rest/paths';
import { LIVE, usePages } from '../rest/queries';
import type { Delayed, Page } from '../rest/types';
import { useMayChange } from '../shell/caller';
import { bytes } from '../wording/amounts';

export function DelayedCard({ name }: { name: string }): ReactNode {
  const path = queuePath(name);
  const mayChange = useMayChange();
  return (
    <Card title="Delayed messages">
      <PagedTable
        pages={usePages<Page<Delayed>>(`${path}/delayed?limit=10`, LIVE)}
        keyOf={({ id }) => id}
        columns={[
          {
            title: 'Message',
            kind: 'main',
            cell: ({ messageId, groupId }) => (
              <>
                <code>{messageId}</code>
                {groupId && <small>Group {groupId}</small>}
              </>
            ),
          },
          { title: 'Size', kind: 'number', cell: ({ size }) => bytes(size) },
          {
            title: 'Due',
            cell: ({ dueAt }) => (
              <>
                <Clock at={dueAt} />, <Relative at={dueAt} />
              </>
            ),
          },
          mayChange && {
            title: 'Actions',
            kind: 'control',
            cell: ({ id, messageId }) => (
              <ConfirmButton
                words="Cancel it"
                title="Cancel this message?"
                act={() =>
                  call('DELETE', `${path}/delayed/${id}`).then(() => `Cancelled ${messageId}`)
                }
              >
                <code>{messageId}</code> is destroyed, and will never be delivered.
              </ConfirmButton>
            ),
          },
        ]}
      />
    </Card>
  );
}
