import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { ConfirmButton } from '../controls/actions';
import { Card, Empty } from '../controls/page';
import { PagedTable } from '../controls/table';
import { Clock, Relative } from '../controls/time';
import { call } from '../rest/client';
import { LIVE, usePages } from '../rest/queries';
import type { Delayed, HeldMessage, Page, WaitingGroup } from '../rest/types';
import { useMayChange } from '../shell/caller';
import { bytes, number } from '../wording/amounts';

/** `path` is the queue's, in the API. */
interface Props {
  path: string;
}

export function HeldCard({ path }: Props): ReactNode {
  const mayChange = useMayChange();
  return (
    <Card title="Held by this instance">
      <div className="bounded" tabIndex={0}>
        <PagedTable
          pages={usePages<Page<HeldMessage>>(`${path}/held`, LIVE)}
          keyOf={({ messageId, receivedAt }) => messageId + receivedAt}
          empty={<Empty title="None at this moment" />}
          columns={[
            {
              title: 'Message',
              kind: 'main',
              cell: ({ messageId, error }) => (
                <>
                  <code>{messageId}</code>
                  <small>{error}</small>
                </>
              ),
            },
            { title: 'Received', cell: ({ receivedAt }) => <Relative at={receivedAt} /> },
            mayChange && {
              title: 'Actions',
              kind: 'control',
              cell: ({ messageId }) => (
                <ConfirmButton
                  words="Give up"
                  title="Give up on this message?"
                  act={() =>
                    call('POST', `${path}/held/dead-letter`, { messageId }).then(
                      () => `${messageId} becomes a dead letter`,
                    )
                  }
                >
                  <code>{messageId}</code> becomes a dead letter, which you can repair and replay.
                </ConfirmButton>
              ),
            },
          ]}
        />
      </div>
    </Card>
  );
}

export function DelayedCard({ path }: Props): ReactNode {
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

export function GroupsCard({ path }: Props): ReactNode {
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
